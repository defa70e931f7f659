package ptx

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Stamp returns the first line of the PTX of the given .cu file: a digest of it
// and of the headers that it includes, by which stale PTX is found without NVRTC.
func Stamp(source string) (string, error) {
	include := regexp.MustCompile(`(?m)^#include "([\w/]+\.cuh)"`)
	digest := sha256.New()
	names := []string{filepath.Base(source)}
	for i := 0; i < len(names); i++ {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(source), names[i]))
		if err != nil {
			return "", err
		}
		digest.Write(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
		for _, match := range include.FindAllSubmatch(text, -1) {
			if header := string(match[1]); !slices.Contains(names, header) {
				names = append(names, header)
			}
		}
	}
	return fmt.Sprintf("// Code generated from %s (%x). DO NOT EDIT.\n", names[0], digest.Sum(nil)), nil
}
