//go:build !unix || aix || solaris

package durable

import (
	"io/fs"
	"os"
	"time"
)

func lock(*os.File) {}

// removeIfAbandoned has no lock to go by, so it takes an hour without a write for a writer's death.
// Windows also refuses to remove a file that is open.
func removeIfAbandoned(path string) {
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = os.Remove(path)
	}
}

func copyOwner(*os.File, fs.FileInfo) {}
