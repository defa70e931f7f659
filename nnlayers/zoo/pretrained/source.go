package pretrained

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/pretrained/internal/hub"
)

// ReadFile returns one file, such as "onnx/model.onnx", of the model that [Load] finds under name.
// If there is no such file, the error is [fs.ErrNotExist].
func ReadFile(ctx context.Context, name, file string, options ...Option) ([]byte, error) {
	read := func(folder fs.FS) ([]byte, error) { return fs.ReadFile(folder, file) }
	data, err := withFolder(ctx, name, newSettings(options), []string{file, arch.ConfigFile}, read)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s of %q: %w", file, name, err)
	}
	return data, nil
}

// Download is [ReadFile] for a large file: it returns the path on the disk. The cache is shared, so
// do not change the file.
func Download(ctx context.Context, name, file string, options ...Option) (string, error) {
	find := func(folder fs.FS) (string, error) {
		if path, onDisk := folder.(diskFolder); onDisk {
			return path(file)
		}
		return "", errors.New("in a GGUF file or with FromFS it has no path; use ReadFile")
	}
	path, err := withFolder(ctx, name, newSettings(options), []string{file, arch.ConfigFile}, find)
	if err != nil {
		return "", fmt.Errorf("cannot download %s of %q: %w", file, name, err)
	}
	return path, nil
}

// withFolder returns what load makes of a model's files, among which one of likely is expected.
func withFolder[T any](
	ctx context.Context, name string, s settings, likely []string, load func(fs.FS) (T, error),
) (loaded T, err error) {
	if file, err := s.openGGUF(ctx, name); err != nil {
		return loaded, err
	} else if file != nil {
		defer file.Close()
		return load(ggufFolder{file, s.architectures})
	}
	if s.files != nil {
		folder, err := fs.Sub(s.files, path.Clean(name))
		if err != nil {
			return loaded, err
		}
		return load(folder)
	}
	model := hub.Model{Name: name, Revision: s.revision, Likely: likely, Progress: s.progress}
	err = model.Use(ctx, func(r *hub.Repository) (err error) {
		loaded, err = load(diskFolder(func(file string) (string, error) { return r.Path(ctx, file) }))
		return err
	})
	return loaded, err
}

// A diskFolder gives the path of each file, which it may have to download first.
type diskFolder func(file string) (string, error)

func (d diskFolder) Open(name string) (fs.File, error) {
	path, err := d(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

func (d diskFolder) Stat(name string) (fs.FileInfo, error) {
	path, err := d(name)
	if err != nil {
		return nil, err
	}
	return os.Stat(path)
}

// cachedWeights passes over the formats that are not in the cache when the hub is away, since any
// format of the weights will do.
type cachedWeights struct {
	fs.FS
	notCached error // about the first that was passed over
}

func (c *cachedWeights) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(c.FS, name)
	if !errors.Is(err, hub.ErrNotCached) {
		return info, err
	}
	if c.notCached == nil {
		c.notCached = err
	}
	return nil, fmt.Errorf("%w: %w", fs.ErrNotExist, err)
}

// explain says why no weights were found, if that was for want of the hub and err does not say so.
func (c *cachedWeights) explain(err error) error {
	if c.notCached != nil && errors.Is(err, fs.ErrNotExist) && !errors.Is(err, hub.ErrNotCached) {
		return c.notCached
	}
	return err
}
