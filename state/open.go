package state

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/internal/safetensors"
	"github.com/strut/strut/state/internal/stored"
)

// weightNames are what the weights in a Hugging Face folder are called, the best first.
var weightNames = []string{"model.safetensors", "model" + indexExtension, "pytorch_model.bin", "pytorch_model.bin.index.json"}

// Open reads the header of a weights file in any format, of a shard index, or of the weights in a Hugging Face
// folder. The caller closes the file.
func Open(path string) (*File, error) {
	return open(onnxpb.Disk{}, filepath.ToSlash(path))
}

// OpenFS is [Open] for a file system such as an embed.FS. A file that is no io.ReaderAt is read into memory.
func OpenFS(fsys fs.FS, name string) (*File, error) {
	return open(fsys, name)
}

// OpenReader is [Open] for the first size bytes of r, which cannot be a shard index. Close does not close r.
func OpenReader(r io.ReaderAt, size int64) (*File, error) {
	f := &File{name: "weights"}
	if size < 0 {
		return nil, fmt.Errorf("open %s: negative size %d", f.name, size)
	}
	if err := f.parse(r, size, nil, nil); err != nil {
		return nil, fmt.Errorf("open %s: %w", f.name, err)
	}
	return f, nil
}

func open(fsys fs.FS, name string) (*File, error) {
	f := &File{name: name}
	if err := f.open(fsys); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("open %s: %w", f.name, err)
	}
	return f, nil
}

func (f *File) open(fsys fs.FS) error {
	if info, err := fs.Stat(fsys, f.name); err == nil && info.IsDir() {
		if err := f.findWeights(fsys); err != nil {
			return err
		}
	}
	r, size, err := f.hold(fsys, f.name)
	if err != nil {
		return err
	}
	folder := onnxpb.FolderOf(fsys, f.name)
	f.held = append(f.held, folder)
	return f.parse(r, size, folder.Open, func(shard string) (*stored.Contents, error) {
		r, size, err := f.hold(fsys, path.Join(path.Dir(f.name), shard))
		if err != nil {
			return nil, err
		}
		kind, s, err := detect(r, size)
		if err != nil {
			return nil, err
		}
		return kind.parse(s)
	})
}

func (f *File) findWeights(fsys fs.FS) error {
	for _, name := range weightNames {
		switch _, err := fs.Stat(fsys, path.Join(f.name, name)); {
		case err == nil:
			f.name = path.Join(f.name, name)
			return nil
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	names := strings.Join(weightNames, ", ")
	return fmt.Errorf("it is a directory with none of %s: %w", names, fs.ErrNotExist)
}

// hold opens a file until f is closed.
func (f *File) hold(fsys fs.FS, name string) (io.ReaderAt, int64, error) {
	// Opening a named pipe would wait for a writer.
	info, err := fs.Stat(fsys, name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	var file fs.File
	if err == nil {
		file, err = fsys.Open(name)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The caller names the file.
	}
	if err != nil {
		return nil, 0, err
	}
	f.held = append(f.held, file)
	if r, ok := file.(io.ReaderAt); ok {
		info, err := file.Stat()
		if err != nil {
			return nil, 0, err
		}
		return r, info.Size(), nil
	}
	data, err := io.ReadAll(file)
	return bytes.NewReader(data), int64(len(data)), err
}

func (f *File) parse(
	r io.ReaderAt, size int64, openData onnxpb.Opener, openShard func(string) (*stored.Contents, error),
) (err error) {
	var s source
	if f.format, s, err = detect(r, size); err != nil {
		return err
	}
	switch f.format {
	case formatIndex:
		f.contents, err = parseIndex(r, size, openShard)
	case formatONNX:
		f.contents, err = onnxpb.ReadWeights(r, size, openData)
	default:
		f.contents, err = f.format.parse(s)
	}
	if err != nil {
		return err
	}
	f.byKey = make(map[string]*stored.Tensor, len(f.contents.Tensors))
	for _, t := range f.contents.Tensors {
		f.byKey[t.Key] = t
	}
	return f.expectChecksums()
}

func parseIndex(r io.ReaderAt, size int64, openShard func(string) (*stored.Contents, error)) (*stored.Contents, error) {
	index, err := safetensors.ReadIndex(r, size)
	if err != nil {
		return nil, err
	}
	if openShard == nil {
		return nil, errors.New("a shard index needs the files beside it: use Open or OpenFS")
	}
	return index.Join(openShard)
}
