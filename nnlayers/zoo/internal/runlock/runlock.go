// Package runlock keeps two training runs from writing to one folder.
package runlock

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/gofrs/flock"
)

// file stays for good: if it were removed, two processes could each lock their own.
const file = ".lock"

// Take locks a folder until the result is closed or the process dies.
func Take(folder string) (io.Closer, error) {
	lock := flock.New(filepath.Join(folder, file), flock.SetPermissions(0o666))
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported): // as on some cluster file systems
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", folder, err)
	case !locked:
		return nil, fmt.Errorf("%s is in use by another run; stop that, or choose another folder", folder)
	}
	return lock, nil
}
