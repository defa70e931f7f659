// Package durable replaces a file so that a crash or a full disk leaves either the old content or the new.
package durable

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/natefinch/atomic"
)

// Write has write fill a new file beside path, and once that is on the disk renames it to path.
// A file that is replaced passes on its permissions. A symbolic link is replaced, not followed.
func Write(path string, write func(io.Writer) error) error {
	RemoveStale(filepath.Dir(path))
	draft, err := NewDraft(path, write)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Commit(path)
}

// A Draft is a temporary file whose content is on the disk, and that waits for its name.
type Draft struct{ file *os.File }

// NewDraft has write fill a temporary file beside the path like. If there is a file at like, the
// draft gets its permissions. The caller discards the draft, committed or not.
func NewDraft(like string, write func(io.Writer) error) (whole *Draft, err error) {
	permissions := fs.FileMode(0o666)
	old, statErr := os.Stat(like)
	if statErr == nil {
		if !old.Mode().IsRegular() {
			return nil, errors.New("it exists and is not a regular file")
		}
		permissions = old.Mode().Perm()
	}
	file, err := createTemporary(filepath.Dir(like), permissions)
	if err != nil {
		return nil, err
	}
	draft := &Draft{file}
	defer func() {
		if whole == nil { // after an error, or a panic in write
			draft.Discard()
		}
	}()
	if statErr == nil {
		copyOwner(file, old)
		_ = file.Chmod(permissions) // Undoes the umask. Some file systems have no permissions to set.
	}
	buffered := bufio.NewWriterSize(file, 256<<10)
	if err := write(buffered); err != nil {
		return nil, err
	}
	if err := buffered.Flush(); err != nil {
		return nil, err
	}
	if err := file.Sync(); err != nil {
		return nil, err
	}
	return draft, nil
}

// Commit renames the draft to path, which is in the same folder.
func (d *Draft) Commit(path string) error {
	if runtime.GOOS == "windows" { // It cannot rename an open file. Elsewhere closing would end the lock.
		_ = d.file.Close()
	}
	if err := atomic.ReplaceFile(d.file.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// Discard removes the draft unless it was committed.
func (d *Draft) Discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

// syncFolder makes a rename last. On Windows, ReplaceFile has already waited for the disk.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
