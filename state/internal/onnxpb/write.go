package onnxpb

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/strut/strut/state/internal/durable"
)

const (
	largestFile      = math.MaxInt32 // that protocol buffers can parse
	smallestExternal = 1 << 10       // smaller tensors stay, since shape inference reads them
	alignment        = 64
	// dataKey is the metadata that names the data file that was written with a model.
	dataKey = "strut.data"
)

// WriteFile writes a model so that a crash leaves either the old one or the new. If it is too large
// for one file, its tensors go to path+".data", or to path+".1.data" and so on if that exists. The
// data of the model that it replaces is then removed, but only if WriteFile wrote that too.
func WriteFile(path string, model *Model) error { return writeFile(path, model, largestFile) }

func writeFile(path string, model *Model, largest int64) (err error) {
	outdated := ownData(path)
	model = new(*model)
	model.Metadata = slices.DeleteFunc(slices.Clone(model.Metadata), func(e *Entry) bool {
		return e.Key == dataKey
	})
	if Size(model) > largest {
		data := freeDataPath(path)
		blobs, restore := moveOut(model, filepath.Base(data))
		defer restore()
		model.Metadata = append(model.Metadata, &Entry{Key: dataKey, Value: filepath.Base(data)})
		if size := Size(model); size > largest {
			return fmt.Errorf("the graph alone has %d bytes, and a file holds %d", size, largest)
		}
		if err := durable.Write(data, func(w io.Writer) error { return writeAll(w, blobs) }); err != nil {
			return err
		}
		defer func() {
			if err != nil && !ownData(path)[data] {
				_ = os.Remove(data) // nothing refers to it
			}
		}()
		delete(outdated, data)
	}
	if err := durable.Write(path, func(w io.Writer) error { return Encode(w, model) }); err != nil {
		return err
	}
	for data := range outdated {
		_ = os.Remove(data) // the new model is whole without it
	}
	return nil
}

func freeDataPath(path string) string {
	data := filepath.Clean(path) + ".data"
	for n := 1; ; n++ {
		if _, err := os.Lstat(data); err != nil {
			return data
		}
		data = fmt.Sprintf("%s.%d.data", filepath.Clean(path), n)
	}
}

// ownData returns the path of the data that was written with the model at path, under that name.
func ownData(path string) map[string]bool {
	folder := FolderOf(Disk{}, path)
	defer folder.Close()
	file, err := folder.OpenAny(path)
	if err != nil {
		return nil
	}
	model, err := Decode[Model](file, file.Size())
	named, badName := regexp.Compile("^" + regexp.QuoteMeta(filepath.Base(path)) + `(\.\d+)?\.data$`)
	if err != nil || badName != nil {
		return nil
	}
	paths := map[string]bool{}
	for _, entry := range model.Metadata {
		if entry.Key == dataKey && named.MatchString(entry.Value) {
			paths[filepath.Join(filepath.Dir(path), entry.Value)] = true
		}
	}
	return paths
}

// moveOut has the large tensors of model refer to a file, whose content it returns.
func moveOut(model *Model, location string) (blobs []Blob, restore func()) {
	before := map[*Tensor]Tensor{}
	var offset int64
	for _, t := range model.Tensors() {
		if t.Raw == nil || t.Raw.Size() < smallestExternal {
			continue
		}
		size := t.Raw.Size()
		before[t.Tensor], blobs = *t.Tensor, append(blobs, t.Raw)
		t.Raw, t.Location, t.External = nil, 1, []*Entry{
			{Key: "location", Value: location},
			{Key: "offset", Value: strconv.FormatInt(offset, 10)},
			{Key: "length", Value: strconv.FormatInt(size, 10)},
		}
		offset += size + paddingAfter(size)
	}
	return blobs, func() {
		for t, was := range before {
			*t = was
		}
	}
}

func paddingAfter(size int64) int64 { return -size & (alignment - 1) }

func writeAll(w io.Writer, blobs []Blob) error {
	for _, blob := range blobs {
		if _, err := blob.WriteTo(w); err != nil {
			return err
		}
		if _, err := w.Write(make([]byte, paddingAfter(blob.Size()))); err != nil {
			return err
		}
	}
	return nil
}
