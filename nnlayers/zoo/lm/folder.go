package lm

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/strut/strut/nnlayers/zoo/internal/runlock"
)

const checkpointFile = "checkpoint.safetensors"

// Numbered makes [Start] put the run in a new folder inside the one that it is given: the
// first of 1, 2, 3 and so on that is free. Runs that start together get different ones.
func Numbered() Option { return func(r *Run) { r.numbered = true } }

// SaveIn saves the run in folder, now and from now on. It refuses one that holds another
// run, or in which a run is training.
func (r *Run) SaveIn(folder string) error {
	return r.holding(folder, r.save)
}

// holding makes folder the run's, and calls fn while no other run can write to it. Rank 0
// chooses the folder and has the lock, which the system drops if the process dies.
func (r *Run) holding(folder string, fn func() error) error {
	var lock io.Closer
	err := r.world.OnFirst(func() (err error) {
		if folder, err = r.makeFolder(folder); err != nil {
			return err
		}
		if lock, err = runlock.Take(folder); err != nil {
			return err
		}
		return r.mayOverwrite(filepath.Join(folder, checkpointFile))
	})
	if lock != nil {
		defer lock.Close()
	}
	if err != nil {
		return err
	}
	folders, err := r.gatherText([]byte(folder))
	if err != nil {
		return err
	}
	r.folder, r.numbered = string(folders[0]), false
	return fn()
}

func (r *Run) makeFolder(folder string) (string, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil || !r.numbered {
		return folder, err
	}
	for n := 1; ; n++ {
		inner := filepath.Join(folder, strconv.Itoa(n))
		if err := os.Mkdir(inner, 0o777); !errors.Is(err, fs.ErrExist) {
			return inner, err
		}
	}
}

// mayOverwrite refuses a checkpoint other than the one that the run last read or wrote.
func (r *Run) mayOverwrite(path string) error {
	there, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	folder := filepath.Dir(path)
	if own, err := os.Stat(r.file); err != nil || !os.SameFile(own, there) {
		return fmt.Errorf("%s already holds a run; resume it, or choose another folder", folder)
	}
	if !os.SameFile(r.seen, there) || !r.seen.ModTime().Equal(there.ModTime()) {
		return fmt.Errorf("another run has saved in %s since this one read it; resume it again", folder)
	}
	return nil
}
