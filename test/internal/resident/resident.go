// Package resident tells the benchmarks how much memory their process has held.
package resident

import (
	"fmt"
	"os"
	"strings"
)

// Peak returns the largest resident size so far in bytes, with the pages of mapped files.
// It is 0 on a system other than Linux.
func Peak() int {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
