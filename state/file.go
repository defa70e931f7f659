package state

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// File is an open weights file whose header has been checked. Tensors are read when they are asked for.
// Its methods, but for Close, are safe from several goroutines.
type File struct {
	name     string
	format   *format
	contents *stored.Contents
	byKey    map[string]*stored.Tensor
	held     []io.Closer
}

// Entry describes a tensor in a file.
type Entry struct {
	// Key joins nested keys and list positions with dots. A bare tensor is called "tensor".
	Key string
	// DType is PyTorch's name for the stored type, which may be one that Strut lacks, such as "uint16".
	DType string
	// Encoding is tensor.Dense unless the tensor is quantized. DType is then what it decodes to.
	Encoding tensor.Encoding
	Shape    []int
	// Bytes is the size of the elements.
	Bytes int64
	// TiedTo is the first key with the very same elements, if that is another one.
	TiedTo string
}

// Inert describes something in a file that is not read: an instance of a Python class, a tensor with no data, an
// array of strings.
type Inert struct {
	Key string
	// Kind is the name of the class or function that Python would have called, or a short description.
	Kind string
}

// Close releases the file and its shards. Tensors that were read stay valid.
func (f *File) Close() (err error) {
	for _, held := range f.held {
		err = errors.Join(err, held.Close())
	}
	f.held = nil
	return err
}

// Format returns "safetensors", "sharded", "gguf", "pytorch", "pytorch-legacy", "npy" or "npz".
func (f *File) Format() string { return f.format.name }

// Metadata returns a copy of a safetensors file's metadata, or those of a GGUF file's [Fields] that
// are no lists, as text.
func (f *File) Metadata() map[string]string { return maps.Clone(f.contents.Metadata) }

// Entries lists the tensors in the file's order, without reading them.
func (f *File) Entries() []Entry {
	items := f.items()
	entries := make([]Entry, len(items))
	for i, first := range firstOfTies(items) {
		t := items[i].stored
		entries[i] = Entry{
			Key: t.Key, DType: string(t.DType), Encoding: t.Encoding,
			Shape: slices.Clone(t.Shape), Bytes: t.Size(),
		}
		if first != i {
			entries[i].TiedTo = items[first].key
		}
	}
	return entries
}

// Renamed maps each key, as a load with these options would rename it, to the key in the file.
// It reads no tensor, and leaves out none for the sake of [Only].
func (f *File) Renamed(options ...LoadOption) (map[string]string, error) {
	items, err := settingsOf(options).rename(f.items())
	inFile := make(map[string]string, len(items))
	for _, it := range items {
		inFile[it.key] = it.stored.Key
	}
	return inFile, wrap("read", f.name, err)
}

// Inert lists what stands beside the tensors and is not read, other than numbers and strings.
func (f *File) Inert() []Inert {
	inert := make([]Inert, len(f.contents.Inert))
	for i, found := range f.contents.Inert {
		inert[i] = Inert(found)
	}
	return inert
}

// Tensor reads one tensor into new, contiguous CPU memory. A dtype that Strut lacks is widened without loss:
// uint16 to int32, uint32 to int64, 8-bit floats to float32. A uint64 tensor is an error.
// A quantized tensor stays so.
func (f *File) Tensor(key string) (*tensor.Tensor, error) {
	found := f.byKey[key]
	if found == nil {
		return nil, fmt.Errorf("read %s: it has no tensor %q", f.name, key)
	}
	it := item{key: key, stored: found}
	err := it.read()
	return it.tensor, wrap("read", f.name, err)
}

// Dict reads the tensors as [File.Tensor] does. Tied keys get the same tensor.
func (f *File) Dict(options ...Option) (Dict, error) {
	if err := f.refusePortion(); err != nil {
		return nil, wrap("read", f.name, err)
	}
	dict, err := readDict(f.items(), settingsOf(options))
	return dict, wrap("read", f.name, err)
}

// SaveAs writes the tensors to path in the format that its extension names, one at a time and with their stored
// dtypes, even those that Strut lacks. Metadata is kept where the format has it. See [Write] for the rest.
func (f *File) SaveAs(path string, options ...SaveOption) error {
	s := saveSettingsOf(options)
	s.inherited, s.inheritedFields = f.Metadata(), f.contents.Fields
	if len(s.renames)+len(s.filters)+len(s.transforms) > 0 ||
		s.floats != nil || s.quantize != nil || s.onlyTuned {
		// What is left of a training checkpoint is no longer one.
		maps.DeleteFunc(s.inherited, func(key, _ string) bool { return strings.HasPrefix(key, reservedMetadata) })
	}
	if err := f.refusePortion(); err != nil {
		return wrap("read", f.name, err)
	}
	return wrap("save", path, save(path, f.items(), s))
}

func (f *File) items() []item {
	items := make([]item, len(f.contents.Tensors))
	for i, t := range f.contents.Tensors {
		items[i] = item{key: t.Key, stored: t}
	}
	return items
}

func wrap(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, name, err)
}
