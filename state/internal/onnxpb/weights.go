package onnxpb

import (
	"fmt"
	"io"
	"strings"

	"github.com/strut/strut/state/internal/stored"
)

// ParametersKey is the metadata under which an exported model lists the names of its parameters,
// one to a line.
const ParametersKey = "strut.parameters"

// Matches reports whether a file starts as a model does: with its version, and another field.
func Matches(head string) bool {
	return len(head) > 2 && head[0] == 0x08 && head[1] < 0x20 &&
		strings.IndexByte("\x12\x1a\x22\x28\x32\x3a\x42", head[2]) >= 0
}

// A Keyed is a tensor somewhere in a model.
type Keyed struct {
	*Tensor
	// Key is the name by which nodes read it. A later tensor of the same name has a number added.
	Key string
	// InNode is true for an attribute, such as the value of a Constant.
	InNode bool
}

// Tensors lists all of m, also those in bodies and functions.
func (m *Model) Tensors() []Keyed {
	w := walk{taken: map[string]int{}}
	w.graph(m.Graph)
	for _, f := range m.Functions {
		w.attributes(f.Name, f.Defaults)
		w.graph(&Graph{Nodes: f.Nodes})
	}
	return w.found
}

type walk struct {
	found []Keyed
	taken map[string]int // how often each key was asked for
}

func (w *walk) add(name string, t *Tensor, inNode bool) {
	key := name
	for key == "" || w.taken[key] > 0 {
		w.taken[name]++
		key = fmt.Sprintf("%.200s_%d", name, len(w.found)+w.taken[name])
	}
	w.taken[key]++
	w.found = append(w.found, Keyed{t, key, inNode})
}

func (w *walk) graph(g *Graph) {
	if g == nil {
		return
	}
	for _, t := range g.Initializers {
		w.add(t.Name, t, false)
	}
	for _, n := range g.Nodes {
		name := n.Name
		if len(n.Outputs) > 0 {
			name = n.Outputs[0]
		}
		w.attributes(name, n.Attributes)
	}
}

func (w *walk) attributes(name string, attributes []*Attribute) {
	for _, a := range attributes {
		if w.graph(a.Graph); a.Tensor != nil {
			w.add(name, a.Tensor, true)
		}
	}
}

// CheckSizes refuses, before any is read, tensors that share their bytes so often that they
// would take far more memory than their files. The model's own has size bytes.
func CheckSizes(tensors []Keyed, size int64, open Opener) error {
	counted := map[*io.SectionReader]bool{}
	counting := func(location string) (*io.SectionReader, error) {
		file, err := open(location)
		if err == nil && !counted[file] {
			counted[file], size = true, size+file.Size()
		}
		return file, err
	}
	if open == nil {
		counting = nil
	}
	var needed float64
	for _, t := range tensors {
		if _, err := t.DType.Strut(); err != nil {
			continue // it is never read
		}
		elements, _, err := t.Elements(counting)
		if err != nil {
			return fmt.Errorf("the tensor %q: %w", t.Key, err)
		}
		needed += float64(elements.Size())
		if limit := 64<<20 + 8*float64(size); needed > limit {
			return fmt.Errorf("its tensors share their bytes: files of %d bytes would expand "+
				"past the limit of %.0f", size, limit)
		}
	}
	return nil
}

// largestUnlisted is the most elements of a node's tensor that is not listed as a weight.
const largestUnlisted = 64

// ReadWeights lists the initializers and the large constants of a model.
func ReadWeights(r io.ReaderAt, size int64, open Opener) (*stored.Contents, error) {
	model, err := Decode[Model](r, size)
	if err != nil {
		return nil, err
	}
	if model.Graph == nil {
		return nil, ErrNoGraph
	}
	tensors := model.Tensors()
	if err := CheckSizes(tensors, size, open); err != nil {
		return nil, err
	}
	contents := &stored.Contents{Metadata: map[string]string{}}
	for _, entry := range model.Metadata {
		if entry.Key != ParametersKey {
			contents.Metadata[entry.Key] = entry.Value
		}
	}
	for _, t := range tensors {
		if _, count, _ := t.Shape(); t.InNode && count <= largestUnlisted {
			continue
		}
		elements, shape, err := t.Elements(open)
		if err != nil { // only its dtype is left to fail
			contents.Inert = append(contents.Inert, stored.Inert{Key: t.Key, Kind: t.DType.String()})
			continue
		}
		contents.Tensors = append(contents.Tensors, &stored.Tensor{
			Key: t.Key, DType: stored.DType(t.DType.String()), Shape: shape,
			Storage: &stored.Storage{File: elements, Size: elements.Size()},
		})
	}
	if len(contents.Tensors) > stored.MaxTensors {
		return nil, stored.ErrTooManyTensors
	}
	return contents, contents.Validate(1 << 50) // CheckSizes has bounded them
}
