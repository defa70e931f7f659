package ptx

import (
	"regexp"
	"strings"
)

// Entries returns the names of the kernels in each module.
func Entries() (map[string][]string, error) {
	files, err := modules.ReadDir(".")
	if err != nil {
		return nil, err
	}
	entry := regexp.MustCompile(`\.entry (\w+)\(`)
	entries := map[string][]string{}
	for _, file := range files {
		module := strings.TrimSuffix(file.Name(), ".ptx.gz")
		text, err := Module(module)
		if err != nil {
			return nil, err
		}
		for _, match := range entry.FindAllStringSubmatch(text, -1) {
			entries[module] = append(entries[module], match[1])
		}
	}
	return entries, nil
}
