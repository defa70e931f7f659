package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const temporaryPrefix, temporarySuffix = ".strut-", ".tmp"

// createTemporary returns a new file that [RemoveStale] leaves alone for as long as it is open.
func createTemporary(folder string, permissions fs.FileMode) (*os.File, error) {
	for {
		path := filepath.Join(folder, temporaryPrefix+rand.Text()+temporarySuffix)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
		if err != nil {
			return nil, &os.PathError{Op: "create a file in", Path: folder, Err: errors.Unwrap(err)}
		}
		lock(file)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return file, nil
		}
		_ = file.Close() // Another writer took it for stale just before the lock.
	}
}

// A folder with more than manyFiles is listed at most once a minute, so that filling it takes
// linear time. lastListed holds that time for each such folder.
const manyFiles = 1000

var lastListed sync.Map

// RemoveStale removes the temporary files in folder whose writers have died.
func RemoveStale(folder string) {
	if last, ok := lastListed.Load(folder); ok && time.Since(last.(time.Time)) < time.Minute {
		return
	}
	entries, _ := os.ReadDir(folder) // A folder that cannot be listed may still be written to.
	if len(entries) > manyFiles {
		lastListed.Store(folder, time.Now())
	}
	for _, entry := range entries {
		name := entry.Name()
		isTemporary := strings.HasPrefix(name, temporaryPrefix) && strings.HasSuffix(name, temporarySuffix)
		if isTemporary && entry.Type().IsRegular() {
			removeIfAbandoned(filepath.Join(folder, name))
		}
	}
}
