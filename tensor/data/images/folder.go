package images

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

// A File is a labelled image.
type File struct {
	Path  string
	Label int // an index into [Folder.Classes]
}

// A Folder lists a directory that has one subfolder for each class.
type Folder struct {
	Classes []string // sorted
	Files   []File   // sorted by class, then by name
	Skipped []string // the paths of the files that are not images, or are in no class
}

// imageExtensions includes formats that Open refuses, so that such a picture is an error
// and is not left out of the training.
var imageExtensions = strings.Fields(
	".jpg .jpeg .jpe .jfif .png .webp .gif .bmp .tif .tiff .heic .heif .avif .ppm .pgm")

// OpenFolder finds the images at any depth below each subfolder of dir, following links and
// passing over hidden files. It decodes nothing; see [Folder.Check].
func OpenFolder(dir string) (*Folder, error) {
	f := new(Folder)
	err := visit(dir, func(path string, info fs.FileInfo) error {
		if !info.IsDir() {
			f.Skipped = append(f.Skipped, path)
			return nil
		}
		before := len(f.Files)
		f.Classes = append(f.Classes, filepath.Base(path))
		if err := f.add(path, info, nil); err != nil {
			return err
		}
		if len(f.Files) == before {
			return fmt.Errorf("the class folder %s has no images; fill it or remove it", path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(f.Classes) == 0 {
		return nil, fmt.Errorf("%s has no subfolders; put each class's images in one", dir)
	}
	if f.holdsSplits() {
		return nil, fmt.Errorf("the subfolders %q of %s are splits, not classes; name the one to train on", f.Classes, dir)
	}
	return f, nil
}

var splitNames = strings.Fields("train training test testing val valid validation dev eval")

// holdsSplits reports whether every class is named like a part of a data set. A class of trains
// beside other vehicles is no such part.
func (f *Folder) holdsSplits() bool {
	isClass := func(name string) bool { return !slices.Contains(splitNames, strings.ToLower(name)) }
	return !slices.ContainsFunc(f.Classes, isClass)
}

// add puts the images at or below path in the last class.
func (f *Folder) add(path string, info fs.FileInfo, parents []fs.FileInfo) error {
	switch {
	case slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
		return fmt.Errorf("%s links to a folder that contains it", path)
	case info.IsDir():
		return visit(path, func(child string, childInfo fs.FileInfo) error {
			return f.add(child, childInfo, append(parents, info))
		})
	case slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(path))):
		f.Files = append(f.Files, File{path, len(f.Classes) - 1})
	default:
		f.Skipped = append(f.Skipped, path)
	}
	return nil
}

// systemNames are what operating systems and archivers leave in a folder.
var systemNames = []string{"__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini"}

// visit calls fn for each entry of dir that is not hidden, in order.
func visit(dir string, fn func(path string, info fs.FileInfo) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || slices.Contains(systemNames, entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if err := fn(path, info); err != nil {
			return err
		}
	}
	return nil
}

// Check decodes every file, so that a bad one is named before training starts.
func (f *Folder) Check() error {
	return inParallel(len(f.Files), func(i int) error {
		_, err := Open(f.Files[i].Path)
		return err
	})
}

// inParallel returns the error of the lowest i that has one.
func inParallel(n int, fn func(i int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { errs[i] = fn(i); return errs[i] })
	}
	if group.Wait() == nil {
		return nil
	}
	return cmp.Or(errs...)
}

// A Batch is on the CPU.
type Batch struct {
	Images *tensor.Tensor // float32 [batch, 3, height, width]
	Labels *tensor.Tensor // int64 [batch]
}

// Dataset reads files as batches ask for them. To evaluate, pass a zero Augmentation.
func Dataset(files []File, p Preprocessing, a Augmentation) data.Dataset[Batch] {
	return &dataset{slices.Clone(files), p, a}
}

type dataset struct {
	files         []File
	preprocessing Preprocessing
	augmentation  Augmentation
}

func (d *dataset) Len() int { return len(d.files) }

func (d *dataset) Batch(indices []int, random *tensor.Generator) (Batch, error) {
	if err := cmp.Or(d.preprocessing.check(), d.augmentation.check()); err != nil {
		return Batch{}, err
	}
	// Each image has a stream of its own, so the order in which workers run does not matter.
	var seed uint64
	if d.augmentation != (Augmentation{}) {
		seed = random.Uint64()
	}
	path := func(i int) string { return d.files[indices[i]].Path }
	images, labels := make([]*Image, len(indices)), make([]int64, len(indices))
	for i, index := range indices {
		labels[i] = int64(d.files[index].Label)
	}
	err := inParallel(len(indices), func(i int) error {
		m, err := Open(path(i))
		if err != nil {
			return err
		}
		stream := rand.New(rand.NewPCG(seed, uint64(i)))
		if images[i], err = d.augmentation.apply(m, d.preprocessing, stream); err != nil {
			return fmt.Errorf("%s: %w", path(i), err)
		}
		return nil
	})
	if err != nil {
		return Batch{}, err
	}
	stacked, err := d.preprocessing.stack(images, path)
	return Batch{stacked, tensor.FromSlice(labels)}, err
}
