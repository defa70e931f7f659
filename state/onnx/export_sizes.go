package onnx

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/strut/strut/tensor"
)

// A point has a value for each dynamic size.
type point map[string]int

func (p point) names() []string { return slices.Sorted(maps.Keys(p)) }

func (p point) String() string {
	if len(p) == 0 {
		return "the example's sizes"
	}
	var parts []string
	for _, name := range p.names() {
		parts = append(parts, fmt.Sprintf("%v=%d", Dim{Size: -1, Name: name}, p[name]))
	}
	return strings.Join(parts, ", ")
}

// exampleSizes checks f, and returns the dynamic sizes of its examples.
func (f Function) exampleSizes() (point, error) {
	if f.Forward == nil || len(f.Outputs) == 0 || slices.Contains(f.Outputs, "") {
		return nil, errors.New("the function needs a Forward, and a name for each of its Outputs")
	}
	if !(f.Tolerance >= 0) {
		return nil, fmt.Errorf("the tolerance %v is not positive", f.Tolerance)
	}
	sizes := point{}
	for i, in := range f.Inputs {
		if in.Name == "" || in.Example == nil {
			return nil, fmt.Errorf("input %d needs a Name and an Example", i)
		}
		if len(in.Dynamic) > in.Example.Rank() {
			return nil, fmt.Errorf("%q has %d names in Dynamic for the shape %v",
				in.Name, len(in.Dynamic), in.Example.Shape())
		}
		if in.Example.Numel() == 0 && len(in.Dynamic) > 0 {
			return nil, fmt.Errorf("the example of %q has the shape %v, and needs elements along each of %q",
				in.Name, in.Example.Shape(), in.Dynamic)
		}
		for axis, name := range in.Dynamic {
			size := in.Example.Size(axis)
			if earlier, known := sizes[name]; known && earlier != size {
				return nil, fmt.Errorf("the size %q is %d in the example of %q, and %d before",
					name, size, in.Name, earlier)
			}
			if name != "" {
				sizes[name] = size
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Sizes)) {
		r, size := f.Sizes[name], sizes[name]
		switch {
		case size == 0:
			return nil, fmt.Errorf("no input has the dynamic size %q", name)
		case min(r.Min, r.Max, r.MultipleOf) < 0 || r.nearest(size) != size:
			return nil, fmt.Errorf("the size %q is %d in the examples, which is outside %+v", name, size, r)
		case len(r.around(size)) < 2:
			return nil, fmt.Errorf("the size %q must take two values above 1, and %+v has fewer", name, r)
		}
	}
	return sizes, nil
}

func (r Range) step() int { return max(r.MultipleOf, 1) }

// nearest returns the value in r that is next below n, or else the least.
func (r Range) nearest(n int) int {
	if r.Max > 0 {
		n = min(n, r.Max)
	}
	return max(n/r.step(), (max(r.Min, 1)+r.step()-1)/r.step()) * r.step()
}

// around returns the values to trace at, in order. They leave out 1, for which ops take short cuts,
// and spread widely enough that a size differs among them even after several strides.
func (r Range) around(example int) (values []int) {
	const leastCount = 8
	last := r.nearest(max(example*3/2, example+leastCount*r.step()))
	first := r.nearest(min(example*2/3, last-leastCount*r.step()))
	for n := first; n <= last; n += r.step() {
		if n > 1 {
			values = append(values, n)
		}
	}
	return values
}

// probes returns so many points to trace at. Each size takes values from all over its range, in an
// order of its own, so that no two move together.
func (e *exporter) probes(count int, random *rand.Rand) []point {
	points := make([]point, count)
	for i := range points {
		points[i] = point{}
	}
	for _, name := range e.example.names() {
		values := e.Sizes[name].around(e.example[name])
		for i, share := range random.Perm(count) {
			first, end := share*len(values)/count, (share+1)*len(values)/count
			points[i][name] = values[first+random.IntN(max(end-first, 1))]
		}
	}
	return points
}

func (e *exporter) anyBounded() bool {
	return slices.ContainsFunc(e.example.names(), func(name string) bool {
		return e.Sizes[name].Max > 0
	})
}

// each returns the point at which each size is what choose makes of its range and its example.
func (e *exporter) each(choose func(r Range, example int) int) point {
	p := point{}
	for name, example := range e.example {
		p[name] = e.Sizes[name].nearest(choose(e.Sizes[name], example))
	}
	return p
}

// inputsAt repeats or crops the examples to the sizes of p. The results are copies, since
// a function may change its inputs.
func (e *exporter) inputsAt(p point) (inputs []*tensor.Tensor) {
	for _, in := range e.Inputs {
		t := in.Example.Detach()
		for axis, name := range in.Dynamic {
			if name != "" {
				f := tensor.Factory{DType: tensor.Int64, Device: t.Device()}
				positions := f.Arange(0, float64(p[name]), 1)
				t = t.IndexSelect(axis, positions.RemainderScalar(float64(t.Size(axis))))
			}
		}
		inputs = append(inputs, t.Clone())
	}
	return inputs
}
