package pretrained

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/strut/strut/nnlayers/zoo/pretrained/internal/hub"
)

// source is the files of one model.
type source struct {
	settings
	*hub.Repository
}

func open(ctx context.Context, name string, options []Option) (s source, err error) {
	s.settings = newSettings(options)
	s.Repository, err = hub.Open(ctx, name, s.revision, s.progress)
	return s, err
}

// read returns a text file without its byte-order mark.
func (s source) read(ctx context.Context, file string) ([]byte, error) {
	data, err := fs.ReadFile(s.files(ctx), file)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

func (s source) files(ctx context.Context) *files {
	return &files{path: func(file string) (string, error) { return s.Path(ctx, file) }}
}

// files is a file system that downloads each file when it is first asked for. Without the hub, a
// file that is not in the cache counts as absent.
type files struct {
	path      func(file string) (string, error)
	notCached error // about the first such file
}

func (f *files) Open(name string) (fs.File, error) {
	path, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

func (f *files) Stat(name string) (fs.FileInfo, error) {
	path, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return os.Stat(path)
}

func (f *files) find(name string) (string, error) {
	path, err := f.path(name)
	if !errors.Is(err, hub.ErrNotCached) {
		return path, err
	}
	if f.notCached == nil {
		f.notCached = err
	}
	return "", absentError{err}
}

// explain says why a file seemed absent, if that was for want of the hub and err does not say so.
func (f *files) explain(err error) error {
	if f.notCached != nil && isAbsent(err) && !errors.Is(err, hub.ErrNotCached) {
		return f.notCached
	}
	return err
}

// absentError is fs.ErrNotExist, with the words of another error.
type absentError struct{ error }

func (e absentError) Unwrap() []error { return []error{e.error, fs.ErrNotExist} }

func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
