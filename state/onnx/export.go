package onnx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/state/onnx/internal/translate"
	"github.com/strut/strut/tensor"
)

// A Function is what an exported file computes.
type Function struct {
	// Forward gets a tensor for each of Inputs, and returns one for each of Outputs.
	Forward func(in ...*tensor.Tensor) []*tensor.Tensor
	Inputs  []Input
	Outputs []string
	// Sizes may limit dynamic sizes, by their names.
	Sizes map[string]Range
	// Tolerance is how far the file's outputs may be from Forward's, as a share of their largest
	// magnitude. Zero stands for 1e-4, or for 1e-2 if a weight or an input is float16.
	Tolerance float64
}

// An Input is an argument of a Function.
type Input struct {
	Name string
	// Example gives the dtype and the shape. Its values are repeated to make inputs of other sizes.
	Example *tensor.Tensor
	// Dynamic names the leading dimensions whose size may vary, with "" for one that may not.
	// Dimensions of one name have one size.
	Dynamic []string
}

// A Range says at which values of a dynamic size Export may run a Function. Zero sets no limit.
// It always checks the file at Max.
type Range struct{ Min, Max, MultipleOf int }

// Export writes f, which uses the weights of model, as an ONNX file. It traces f in eval mode at
// several sizes, and writes nothing unless the file agrees with f at other sizes. The weights of
// a model above 2 GB go into a second file, whose path ends in ".data".
//
// Nothing may change the model meanwhile. One on a GPU is moved to the CPU and back, so nothing
// else may use it either.
func Export(ctx context.Context, path string, model module.Module, f Function) error {
	var err error
	thrown := tensor.Try(func() { err = export(ctx, path, model, f) })
	if err = cmp.Or(thrown, err); err != nil {
		return fmt.Errorf("onnx: cannot export to %s: %w", path, err)
	}
	return nil
}

// An exporter runs a function at various sizes.
type exporter struct {
	Function
	example point
	keys    map[*tensor.Tensor]string
	traced  *trace.Graph
	strays  []stray
}

func export(ctx context.Context, path string, model module.Module, f Function) (err error) {
	entries, err := module.Entries(model)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		const advice = "export it in the OnFirst of its Shards or Pipeline"
		if err := inner.Of(entry.Tensor).RefuseDivided(entry.Keys[0], advice); err != nil {
			return err
		}
	}
	moveBack, err := moveToCPU(model, entries)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, moveBack()) }()
	f.Inputs = slices.Clone(f.Inputs)
	for i, in := range f.Inputs {
		if in.Example != nil {
			f.Inputs[i].Example = in.Example.ToDevice(tensor.CPU)
		}
	}
	e := &exporter{Function: f}
	if e.example, err = f.exampleSizes(); err != nil {
		return err
	}
	if err := e.tryExample(model, entries); err != nil {
		return err
	}
	graph, err := e.translated(ctx, false)
	if errors.As(err, &translate.TableError{}) && e.anyBounded() {
		graph, err = e.translated(ctx, true)
	}
	if err != nil {
		return err
	}
	message := &onnxpb.Model{
		IRVersion: translate.IRVersion, Producer: "strut", Graph: graph,
		Opsets:   []*onnxpb.Opset{{Version: translate.Opset}},
		Metadata: []*onnxpb.Entry{{Key: onnxpb.ParametersKey, Value: parameterKeys(model)}},
	}
	return writeChecked(path, message, func(written *Model) error { return e.check(ctx, written) })
}

// moveToCPU is for tracing: other devices compose some ops of steps that ONNX has as one.
func moveToCPU(model module.Module, entries []module.Entry) (moveBack func() error, err error) {
	home := tensor.CPU
	for i, entry := range entries {
		if i > 0 && entry.Tensor.Device() != home {
			return nil, fmt.Errorf("the model is on both %v and %v; move it to one device first",
				home, entry.Tensor.Device())
		}
		home = entry.Tensor.Device()
	}
	if home == tensor.CPU {
		return func() error { return nil }, nil
	}
	return func() error { return module.ToDevice(model, home) }, module.ToDevice(model, tensor.CPU)
}

func parameterKeys(model module.Module) string {
	var keys []string
	for key := range module.Parameters(model) {
		keys = append(keys, key)
	}
	return strings.Join(keys, "\n")
}

// tryExample names the model's tensors and runs the function, which must not change them.
func (e *exporter) tryExample(model module.Module, entries []module.Entry) error {
	e.keys = map[*tensor.Tensor]string{}
	versions, tensors := map[*tensor.Tensor]uint64{}, e.inputsAt(e.example)
	for _, entry := range entries {
		t, key := entry.Tensor, entry.Keys[0]
		if t.Encoding() != tensor.Dense {
			return fmt.Errorf("%q is quantized as %v; call module.Dequantize first", key, t.Encoding())
		}
		e.keys[t], versions[t], tensors = key, inner.Of(t).Storage().Version(), append(tensors, t)
	}
	for _, t := range tensors {
		if t.DType() == tensor.Float16 {
			e.Tolerance = cmp.Or(e.Tolerance, 1e-2)
		}
	}
	e.Tolerance = cmp.Or(e.Tolerance, 1e-4)
	outputs := grad.InferAll(e.Forward, e.inputsAt(e.example)...)
	if len(outputs) != len(e.Outputs) || slices.Contains(outputs, nil) {
		return fmt.Errorf("the function must return a tensor for each of the outputs %q", e.Outputs)
	}
	entries, err := module.Entries(model)
	for _, entry := range entries {
		before, ok := versions[entry.Tensor]
		if !ok || before != inner.Of(entry.Tensor).Storage().Version() {
			return fmt.Errorf("the function changes %q, and an ONNX model has no state; "+
				"make that tensor an input and an output", entry.Keys[0])
		}
	}
	return err
}

// translated traces the function anew, also at the largest sizes if complete is set.
func (e *exporter) translated(ctx context.Context, complete bool) (*onnxpb.Graph, error) {
	if err := e.trace(ctx, complete); err != nil {
		return nil, err
	}
	var ports []translate.Port
	for _, in := range e.Inputs {
		if step := e.traced.Captures(in.Example); step != nil {
			return nil, fmt.Errorf("%s is the example of %q itself, which would be stored in the file; "+
				"use the tensor that Forward gets", step.Where(), in.Name)
		}
		ports = append(ports, translate.Port{Name: in.Name, Dims: in.Dynamic})
	}
	return translate.Graph(e.traced, ports, e.Outputs, complete)
}
