package onnx

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// check compares the written model with the function: at the example, at the smallest sizes, at
// the largest or else far larger ones than were traced, and wherever the ops differed.
func (e *exporter) check(ctx context.Context, written *Model) error {
	cases := append(slices.Clone(e.strays), stray{at: e.example})
	smallest := e.each(func(Range, int) int { return 1 })
	for _, name := range e.example.names() { // one at a time, which bounds the cost
		r := e.Sizes[name]
		largest := cmp.Or(r.Max, 2*slices.Max(r.around(e.example[name]))+1)
		for _, size := range []int{smallest[name], r.nearest(largest)} {
			at := maps.Clone(e.example)
			at[name] = size
			cases = append(cases, stray{at: at})
		}
		if r.Max == 0 {
			cases = append(cases, stray{at: e.farAlong(name, smallest)})
		}
	}
	for _, c := range append(cases, stray{at: smallest}) {
		var want []*tensor.Tensor
		if tensor.Try(func() { want = grad.InferAll(e.Forward, e.inputsAt(c.at)...) }) != nil {
			if name := e.atMax(c.at); name != "" {
				return fmt.Errorf("the function fails at %v, though that is the Max of %q", c.at, name)
			}
			continue // the function does not take that size
		}
		err := e.compare(ctx, written, c.at, want)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return fmt.Errorf("at %v %w; %s", c.at, err, e.explain(c))
		}
	}
	return nil
}

// farAlong returns a point where one size is past the usual caps and blocks, such as 64 or 512,
// as far as the function takes it and the inputs stay small.
func (e *exporter) farAlong(name string, smallest point) point {
	const far, mostElements = 555, 1 << 19
	for size := far; size > e.example[name]; size /= 2 {
		for _, others := range []point{smallest, e.example} {
			at, elements := maps.Clone(others), 0
			at[name] = e.Sizes[name].nearest(size)
			for _, in := range e.Inputs {
				elements += in.elementsAt(at)
			}
			run := func() { grad.InferAll(e.Forward, e.inputsAt(at)...) }
			if elements <= mostElements && tensor.Try(run) == nil {
				return at
			}
		}
	}
	return smallest
}

func (in Input) elementsAt(at point) int {
	count := in.Example.Numel()
	for axis, name := range in.Dynamic {
		if name != "" {
			count = count / in.Example.Size(axis) * at[name]
		}
	}
	return count
}

// atMax returns the name of a size that is at its stated largest, or "".
func (e *exporter) atMax(at point) string {
	for _, name := range at.names() {
		if r := e.Sizes[name]; r.Max > 0 && at[name] == r.nearest(r.Max) && at[name] != e.example[name] {
			return name
		}
	}
	return ""
}

func (e *exporter) compare(
	ctx context.Context, written *Model, at point, want []*tensor.Tensor,
) (err error) {
	inputs := map[string]*tensor.Tensor{}
	for i, t := range e.inputsAt(at) {
		inputs[e.Inputs[i].Name] = t
	}
	var outputs map[string]*tensor.Tensor
	grad.Without(func(...*tensor.Tensor) { outputs, err = written.Run(ctx, inputs) })
	if err != nil {
		return fmt.Errorf("the file fails (%w)", err)
	}
	if len(want) != len(e.Outputs) {
		return fmt.Errorf("the function has %d outputs", len(want))
	}
	for i, name := range e.Outputs {
		got := outputs[name]
		if got.DType() != want[i].DType() || !slices.Equal(got.Shape(), want[i].Shape()) {
			return fmt.Errorf("the file's %q is %v%v, and the function's %v%v",
				name, got.DType(), got.Shape(), want[i].DType(), want[i].Shape())
		}
		if share := deviation(got, want[i]); !(share <= e.Tolerance) {
			return fmt.Errorf("the file's %q differs from the function's by %.2g of its largest value",
				name, share)
		}
	}
	return nil
}

// deviation returns the largest difference as a share of the largest ordinary value of want. It is
// NaN or infinite if any integers, infinities or NaNs differ.
func deviation(got, want *tensor.Tensor) float64 {
	if got.Equal(want) {
		return 0
	}
	if !want.DType().IsFloat() {
		return math.Inf(1)
	}
	const leastScale = 1e-2 // below it, an output may be all rounding noise
	agree := got.Eq(want).LogicalOr(got.IsNaN().LogicalAnd(want.IsNaN()))
	// A mask's huge value, which both sides have exactly, must not excuse errors in the rest.
	sizes := want.NaNToNumWith(0, 0, 0).Abs()
	scale := sizes.MaskedFill(agree.LogicalAnd(sizes.GeScalar(1e4)), 0).Amax().Item()
	return got.Sub(want).MaskedFill(agree, 0).Abs().Amax().Item() / max(scale, leastScale)
}

// explain looks for the line at which the function takes another way at a point.
func (e *exporter) explain(c stray) string {
	if c.difference != "" {
		return c.difference
	}
	var difference string
	_ = tensor.Try(func() { // it ran before
		if graph, err := e.record(c.at); err == nil {
			difference = e.traced.Difference(graph)
		}
	})
	if difference != "" {
		return "the function runs other ops there than in the traces: " + difference
	}
	return "a number in the function depends on a size in a way that the traces did not show, " +
		"or rounding needs a larger Tolerance"
}

// writeChecked has check look at a copy in a scratch folder, so that a bad model never replaces a
// good one.
func writeChecked(path string, message *onnxpb.Model, check func(*Model) error) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".strut-export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, "model.onnx")
	if err := onnxpb.WriteFile(draft, message); err != nil {
		return err
	}
	written, err := Import(draft)
	if err == nil {
		err = check(written)
	}
	if err != nil {
		return err
	}
	return onnxpb.WriteFile(path, message)
}
