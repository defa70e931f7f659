package doctor

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// A family is some kernels that get one verdict.
type family struct {
	name       string
	multiplies bool // matrices
	trials     []trial
}

var families = []family{
	{name: "copies", trials: copies},
	{name: "arithmetic", trials: arithmetic},
	{name: "random", trials: random},
	{name: "reductions", trials: reductions},
	{name: "scans", trials: scans},
	{name: "sorting", trials: sorting},
	{name: "indexing", trials: indexing},
	{name: "products", trials: products, multiplies: true},
	{name: "quantized", trials: quantized(), multiplies: true},
	{name: "softmax", trials: softmaxes},
	{name: "norms", trials: norms},
	{name: "attention", trials: attention, multiplies: true},
	{name: "recurrent", trials: recurrent, multiplies: true},
	{name: "convolution", trials: convolution, multiplies: true},
	{name: "pooling", trials: pooling},
	{name: "serving", trials: serving, multiplies: true},
	{name: "optimizers", trials: optimizers},
	{name: "fourier", trials: fourier},
}

func choose(names []string) (chosen []family, err error) {
	var known []string
	for _, f := range families {
		if known = append(known, f.name); len(names) == 0 || slices.Contains(names, f.name) {
			chosen = append(chosen, f)
		}
	}
	for _, name := range names {
		if name == "cpu" || strings.HasPrefix(name, "cuda") {
			return nil, fmt.Errorf("%q is no family; write --device %[1]s", name)
		}
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no family %q; there are %s",
				name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// checks yields each trial in each of its dtypes.
func (f family) checks() iter.Seq2[trial, tensor.DType] {
	return func(yield func(trial, tensor.DType) bool) {
		for _, t := range f.trials {
			for _, dtype := range t.dtypes {
				if !yield(t, dtype) {
					return
				}
			}
		}
	}
}

type tensors = []*tensor.Tensor

// A trial calls public ops, at shapes that reach certain kernels and leave them a ragged end.
//
// It never chooses by a rounded value, as the maximum of a product would, since the reference
// rounds otherwise.
type trial struct {
	name   string
	dtypes []tensor.DType
	run    func(s *source) tensors
}

var (
	wideFloats = []tensor.DType{tensor.Float32, tensor.Float64}
	floats     = []tensor.DType{tensor.Float32, tensor.Float64, tensor.Float16, tensor.BFloat16}
	integers   = []tensor.DType{tensor.Int64, tensor.Int32, tensor.Int16, tensor.Int8, tensor.Uint8}
	reals      = slices.Concat(floats, integers)
	// Sums and sorts take all integers through the kernels of int64.
	numbers = slices.Concat(floats, []tensor.DType{tensor.Int64, tensor.Uint8})
)

// results returns the outputs, and then the gradients of each for the variables that it reads.
func (t trial) results(s *source) (results []result, err error) {
	for i, y := range t.run(s) {
		results = append(results, resultOf(fmt.Sprint("output ", i), y))
		if !y.RequiresGrad() {
			continue
		}
		upstream := s.normal(y.Shape()...).To(y.DType())
		gradients, err := grad.Of(tensors{y}, s.variables,
			grad.OutputGrads(upstream), grad.AllowUnused(), grad.Retain())
		if err != nil {
			return nil, err
		}
		for j, g := range gradients {
			if g != nil {
				results = append(results, resultOf(fmt.Sprintf("gradient %d of output %d", j, i), g))
			}
		}
	}
	return results, s.Device.Synchronize()
}
