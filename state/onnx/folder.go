package onnx

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// A folder gives a model's file and its external data, and opens each once.
type folder struct {
	fsys   fs.FS
	dir    string
	files  map[string]*io.SectionReader
	opened []fs.File
}

func newFolder(fsys fs.FS, dir string) *folder {
	return &folder{fsys: fsys, dir: dir, files: map[string]*io.SectionReader{}}
}

func (f *folder) open(location string) (*io.SectionReader, error) {
	name := path.Clean(strings.ReplaceAll(location, `\`, "/"))
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("the path %q leaves the model's folder", location)
	}
	if f.files[name] != nil {
		return f.files[name], nil
	}
	info, err := fs.Stat(f.fsys, path.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is no regular file", location)
	}
	file, err := f.fsys.Open(path.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	f.opened = append(f.opened, file)
	r, seeks := file.(io.ReaderAt)
	if !seeks {
		content, err := io.ReadAll(file)
		if r = bytes.NewReader(content); err != nil {
			return nil, err
		}
	}
	f.files[name] = io.NewSectionReader(r, 0, info.Size())
	return f.files[name], nil
}

func (f *folder) close() {
	for _, file := range f.opened {
		_ = file.Close() // it was only read
	}
}
