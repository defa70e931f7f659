package onnxpb

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A Folder gives the external data of a model, and opens each file once.
type Folder struct {
	fsys fs.FS
	// locate returns the path in fsys of a name in the folder, unless a link leads out of it.
	locate func(name string) (string, error)
	byName map[string]*io.SectionReader
	bySize map[int64][]openFile
}

type openFile struct {
	file    fs.File
	info    fs.FileInfo
	content *io.SectionReader
}

// Disk opens any path of the operating system, written with either kind of slash.
type Disk struct{}

// Open implements fs.FS.
func (Disk) Open(name string) (fs.File, error) { return os.Open(filepath.FromSlash(name)) }

// Stat implements fs.StatFS. Unlike Open, it does not wait at a named pipe.
func (Disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(filepath.FromSlash(name)) }

// FolderOf returns the folder of the model that has a name in fsys. The caller closes it.
func FolderOf(fsys fs.FS, model string) *Folder {
	locate := func(name string) (string, error) { return withoutLinks(fsys, path.Dir(model), name) }
	if fsys == (Disk{}) {
		locate = func(name string) (string, error) { return beside(model, name) }
	}
	return &Folder{fsys, locate, map[string]*io.SectionReader{}, map[int64][]openFile{}}
}

// beside follows links that stay in the model's folder. If the model is a link itself they may
// also lead to a file next to its target, as they do in Hugging Face's cache.
func beside(model, name string) (string, error) {
	folder := filepath.Dir(model)
	var resolved [3]string
	for i, given := range []string{folder, model, filepath.Join(folder, name)} {
		absolute, err := filepath.Abs(given)
		if err == nil {
			resolved[i], err = filepath.EvalSymlinks(absolute)
		}
		if err != nil {
			return "", err
		}
	}
	folder, model, target := resolved[0], resolved[1], resolved[2]
	within, err := filepath.Rel(folder, target)
	if err == nil && filepath.IsLocal(within) || filepath.Dir(target) == filepath.Dir(model) {
		return target, nil
	}
	return "", fmt.Errorf("the path %q leaves the model's folder by a symbolic link", name)
}

// withoutLinks refuses every link, since an fs.FS cannot show where one ends.
func withoutLinks(fsys fs.FS, folder, name string) (string, error) {
	for part := name; part != "."; part = path.Dir(part) {
		info, err := fs.Lstat(fsys, path.Join(folder, part))
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return "", fmt.Errorf("%q is a symbolic link, which only a model that is opened "+
				"by its path may follow", part)
		}
	}
	return path.Join(folder, name), nil
}

// Open is an [Opener]. All names of one file give the same reader.
func (f *Folder) Open(location string) (content *io.SectionReader, err error) {
	name := path.Clean(strings.ReplaceAll(location, `\`, "/"))
	if !fs.ValidPath(name) || !filepath.IsLocal(name) {
		return nil, fmt.Errorf("the path %q leaves the model's folder", location)
	}
	if f.byName[name] == nil {
		var found string
		if found, err = f.locate(name); err == nil {
			f.byName[name], err = f.OpenAny(found)
		}
	}
	return f.byName[name], err
}

// OpenAny opens a path that the user gave, wherever it leads.
func (f *Folder) OpenAny(name string) (*io.SectionReader, error) {
	info, err := fs.Stat(f.fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", name)
	}
	for _, known := range f.bySize[info.Size()] {
		if os.SameFile(known.info, info) {
			return known.content, nil
		}
	}
	file, err := f.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	r, seeks := file.(io.ReaderAt)
	if !seeks {
		var all []byte
		all, err = io.ReadAll(file)
		r = bytes.NewReader(all)
	}
	opened := openFile{file, info, io.NewSectionReader(r, 0, info.Size())}
	f.bySize[info.Size()] = append(f.bySize[info.Size()], opened)
	return opened.content, err
}

// Close closes all files. They were only read, so it cannot fail.
func (f *Folder) Close() error {
	for _, files := range f.bySize {
		for _, opened := range files {
			_ = opened.file.Close()
		}
	}
	return nil
}
