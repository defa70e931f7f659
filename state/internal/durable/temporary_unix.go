//go:build unix && !aix && !solaris

package durable

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// lock marks a temporary file as in use, until it is closed or its process dies. On a file system
// without locks this fails, and then so does removeIfAbandoned.
func lock(file *os.File) {
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX), syscall.EINTR) {
	}
}

func removeIfAbandoned(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}

// copyOwner gives file the group and the owner of old, each if this user may.
func copyOwner(file *os.File, old fs.FileInfo) {
	ids := old.Sys().(*syscall.Stat_t)
	_ = file.Chown(-1, int(ids.Gid))
	_ = file.Chown(int(ids.Uid), -1)
}
