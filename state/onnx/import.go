package onnx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/state/onnx/internal/ops"
	"github.com/strut/strut/tensor"
)

// ErrUnsupported is the cause when a sound file has ops, attributes or dtypes that Strut cannot
// follow. The error lists them all.
var ErrUnsupported = errors.New("the model cannot be followed")

// Import reads the model at a path, with any external data beside it.
func Import(path string) (*Model, error) {
	return importNamed(path, newFolder(os.DirFS(filepath.Dir(path)), "."), filepath.Base(path))
}

// ImportFS is Import for a file of fsys.
func ImportFS(fsys fs.FS, name string) (*Model, error) {
	return importNamed(name, newFolder(fsys, path.Dir(name)), path.Base(name))
}

// ImportReader is Import for a model that has no external data.
func ImportReader(r io.Reader) (*Model, error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	m, err := importModel(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), nil)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return m, nil
}

func importNamed(title string, in *folder, name string) (m *Model, err error) {
	defer in.close()
	file, err := in.open(name)
	if err == nil {
		m, err = importModel(file, in.open)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %s: %w", title, err)
	}
	return m, nil
}

func importModel(file *io.SectionReader, open onnxpb.Opener) (*Model, error) {
	message, err := onnxpb.Decode[onnxpb.Model](file, file.Size())
	if err != nil {
		return nil, err
	}
	graph, err := ir.Build(message, open)
	if err != nil {
		return nil, err
	}
	p := &plan{}
	if err := errors.Join(checkOpsets(message), p.declare(message.Graph, graph), p.compile(graph)); err != nil {
		return nil, fmt.Errorf("%w:\n%w", ErrUnsupported, err)
	}
	m := &Model{
		weights: map[string]*grad.Parameter{}, buffers: map[string]*tensor.Tensor{},
		constants: []*tensor.Tensor{tensor.Zeros()}, // which tells the device of a model without inputs
		random:    tensor.NewStream(), plan: p,
	}
	for _, s := range p.program.Stored {
		p.places = append(p.places, m.hold(s))
	}
	return m, module.Validate(m)
}

func checkOpsets(model *onnxpb.Model) error {
	for _, opset := range model.Opsets {
		if (opset.Domain == "" || opset.Domain == "ai.onnx") && opset.Version > ops.NewestOpset {
			return fmt.Errorf("it has opset %d, and the newest known is %d", opset.Version, ops.NewestOpset)
		}
	}
	return nil
}

// declare finds the model's ports.
func (p *plan) declare(message *onnxpb.Graph, graph *ir.Graph) error {
	var faults []error
	add := func(ports *[]Port, side string, info *onnxpb.ValueInfo) {
		port, err := portOf(info)
		if *ports = append(*ports, port); err != nil {
			faults = append(faults, fmt.Errorf("%s %q: %w", side, info.Name, err))
		}
	}
	for _, v := range graph.Inputs {
		add(&p.inputs, "input", &onnxpb.ValueInfo{Name: v.Name, Type: v.Declared})
	}
	for _, info := range message.Outputs {
		add(&p.outputs, "output", info)
	}
	return errors.Join(faults...)
}

func (p *plan) compile(graph *ir.Graph) error {
	var faults []engine.Fault
	p.program, faults = engine.Compile(graph, ops.Table)
	errs := make([]error, 0, len(faults))
	for fault := range slices.Values(faults) {
		errs = append(errs, fmt.Errorf("%v: %w", fault.Node, fault.Cause))
	}
	return errors.Join(errs...)
}
