package ptx

import (
	"os"
	"regexp"
	"strconv"
)

// Arch returns the compute capability, times ten, that a .cu file is compiled for. That is 70
// unless the file has a line such as "// Needs compute capability 8.0."
func Arch(source string) (int, error) {
	needs := regexp.MustCompile(`(?m)^// Needs compute capability (\d+)\.(\d)\.`)
	text, err := os.ReadFile(source)
	if match := needs.FindSubmatch(text); match != nil {
		return strconv.Atoi(string(match[1]) + string(match[2]))
	}
	return 70, err
}
