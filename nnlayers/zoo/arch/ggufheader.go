package arch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A Header is what a GGUF file says about its model. Keys are given without the architecture's
// name: "block_count" stands for "llama.block_count". The first fault is kept and fails the load,
// so the methods return none.
type Header struct {
	// Name is general.architecture.
	Name string

	file   *state.File
	fields state.Fields
	shapes map[string][]int
	taken  map[string]bool // tensors that are settings, and no weights
	err    error
}

func readHeader(file *state.File) (*Header, error) {
	h := &Header{
		file: file, fields: file.Fields(), shapes: map[string][]int{}, taken: map[string]bool{},
	}
	for _, e := range file.Entries() {
		h.shapes[e.Key] = e.Shape
	}
	var parts int
	err := cmp.Or(state.ReadField(h.fields, "general.architecture", &h.Name),
		state.ReadField(h.fields, "split.count", &parts))
	switch inert := file.Inert(); {
	case err != nil:
		return nil, err
	case parts > 1:
		return nil, fmt.Errorf("it is one of %d parts (split.count), and only single files are "+
			"supported; join them with llama-gguf-split --merge", parts)
	case h.fields["adapter.type"] != state.Field{}:
		return nil, fmt.Errorf("it holds an adapter (adapter.type) for %q, and no model", h.Name)
	case len(inert) > 0:
		return nil, fmt.Errorf("%q is a %s, which is not supported; F32, F16, BF16, Q8_0, Q4_0, "+
			"Q4_1, Q5_0, Q5_1, Q4_K, Q5_K and Q6_K are", inert[0].Key, inert[0].Kind)
	}
	return h, nil
}

// Failf notes a fault.
func (h *Header) Failf(format string, args ...any) { h.fail(fmt.Errorf(format, args...)) }

func (h *Header) fail(err error) { h.err = cmp.Or(h.err, err) }

// Field returns a field, or the zero Field if there is none.
func (h *Header) Field(key string) state.Field { return h.fields[h.Name+"."+key] }

// Setting returns the value of a field, or fallback if there is none.
func Setting[T string | bool | int | float64 | []int](h *Header, key string, fallback T) T {
	h.fail(state.ReadField(h.fields, h.Name+"."+key, &fallback))
	return fallback
}

// Needed returns a positive number that the file must have.
func Needed[T int | float64](h *Header, key string) T {
	n := Setting[T](h, key, 0)
	if n <= 0 {
		h.Failf("the field %s.%s is missing or not positive", h.Name, key)
	}
	return n
}

// Only refuses each of these fields unless it is absent or has the value, as text.
func (h *Header) Only(values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if f := h.Field(key); f != (state.Field{}) && f.String() != values[key] {
			h.Failf("the field %s.%s is %.80q, which is not supported", h.Name, key, f)
		}
	}
}

// Has reports whether the file has a tensor.
func (h *Header) Has(key string) bool { return h.shapes[key] != nil }

// Rows returns the number of rows of a matrix that the file must have.
func (h *Header) Rows(key string) int {
	if len(h.shapes[key]) != 2 {
		h.Failf("it has no matrix %q", key)
		return 0
	}
	return h.shapes[key][0]
}

// Factors returns a vector of positive numbers that is a setting and no weight, or nil if the file
// lacks it.
func (h *Header) Factors(key string, length int) (factors []float64) {
	if !h.Has(key) {
		return nil
	}
	h.taken[key] = true
	if !slices.Equal(h.shapes[key], []int{length}) {
		h.Failf("%q has the shape %v, not [%d]", key, h.shapes[key], length)
		return nil
	}
	t, err := h.file.Tensor(key)
	if h.fail(err); err != nil {
		return nil
	}
	factors = tensor.ToSlice[float64](t.Dequantize())
	if slices.ContainsFunc(factors, func(f float64) bool { return !(0 < f && f < 1e30) }) {
		h.Failf("%q has a factor that is not positive and finite", key)
	}
	return factors
}
