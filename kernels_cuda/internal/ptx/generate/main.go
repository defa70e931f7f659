//go:build linux

// Generate compiles .cu files with NVRTC, which needs no GPU.
//
//	generate -nvrtc libnvrtc.so -arch compute_70 -out folder file.cu...
//
// With -out it first writes enums.cuh beside the sources. Without -out it only checks that they
// compile; an -arch such as sm_90 then takes them all the way to machine code. A file that needs
// a newer GPU than -arch is compiled for that one; see ptx.Arch.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/strut/strut/kernels_cuda/internal/ptx"
)

func main() {
	library := flag.String("nvrtc", "libnvrtc.so", "the NVRTC library")
	arch := flag.String("arch", "compute_70", "the oldest GPU to compile for")
	out := flag.String("out", "", "the folder for the PTX")
	flag.Parse()
	if err := generate(*library, *arch, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate(library, arch, out string, sources []string) error {
	compiler, err := openNVRTC(library)
	if err != nil {
		return err
	}
	if out != "" && len(sources) > 0 {
		header := filepath.Join(filepath.Dir(sources[0]), "enums.cuh")
		if err := os.WriteFile(header, []byte(ptx.Enums()), 0o644); err != nil {
			return err
		}
	}
	for _, source := range sources {
		arch, err := archFor(source, arch)
		if err != nil {
			return err
		}
		text, err := compiler.compile(source, "-arch="+arch, "-std=c++17",
			"-default-device", "-I"+filepath.Dir(source))
		if err == nil && out != "" {
			err = write(out, source, text)
		}
		if err != nil {
			return err
		}
		fmt.Printf("%s: %d kernels for %s\n", source, strings.Count(text, ".entry"), arch)
	}
	return nil
}

// archFor returns arch, such as compute_75, raised to what the source needs.
func archFor(source, arch string) (string, error) {
	kind, number, _ := strings.Cut(arch, "_")
	asked, err := strconv.Atoi(number)
	if err != nil {
		return "", fmt.Errorf("-arch %s is not like compute_70 or sm_90", arch)
	}
	needed, err := ptx.Arch(source)
	return fmt.Sprintf("%s_%d", kind, max(asked, needed)), err
}

func write(folder, source, text string) error {
	stamp, err := ptx.Stamp(source)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write([]byte(stamp + text))
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	name := strings.TrimSuffix(filepath.Base(source), ".cu") + ".ptx.gz"
	return os.WriteFile(filepath.Join(folder, name), packed.Bytes(), 0o644)
}
