package onnx

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/state/onnx/internal/ops"
	"github.com/strut/strut/state/onnx/internal/rewrite"
	"github.com/strut/strut/tensor"
)

// An Option changes how a model is imported.
type Option func(*settings)

type settings struct {
	roles        map[string]role
	linearLayout bool
}

// AsParameters makes the tensors of these names parameters, whatever they look like.
func AsParameters(names ...string) Option { return withRole(parameterRole, names) }

// AsBuffers makes the tensors of these names buffers, which are saved and never trained.
func AsBuffers(names ...string) Option { return withRole(bufferRole, names) }

func withRole(r role, names []string) Option {
	return func(s *settings) {
		for _, name := range names {
			s.roles[name] = r
		}
	}
}

// LinearLayout holds the weight of each MatMul as [out, in], as a linear layer does, and not as
// the file's [in, out]. Only then does a quantized weight run on the integer kernels, and a LoRA
// without building its update. Such a weight has its key in PyTorch, as in "query.weight", if the
// file tells that, and otherwise its name with ".T" added.
func LinearLayout() Option { return func(s *settings) { s.linearLayout = true } }

// Import reads the model at a path, with any external data beside it.
func Import(path string, options ...Option) (*Model, error) {
	return ImportFS(onnxpb.Disk{}, path, options...)
}

// ImportFS is Import for a file of fsys.
func ImportFS(fsys fs.FS, name string, options ...Option) (m *Model, err error) {
	folder := onnxpb.FolderOf(fsys, name)
	defer folder.Close()
	file, err := folder.OpenAny(name)
	if err == nil {
		m, err = importModel(file, folder.Open, options)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %s: %w", name, err)
	}
	return m, nil
}

// ImportReader is Import for a model that has no external data.
func ImportReader(r io.Reader, options ...Option) (m *Model, err error) {
	content, err := io.ReadAll(r)
	if err == nil {
		file := io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
		m, err = importModel(file, nil, options)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return m, nil
}

func importModel(file *io.SectionReader, open onnxpb.Opener, options []Option) (m *Model, err error) {
	thrown := tensor.Try(func() { // as when memory runs out
		var s *source
		if s, err = readSource(file, open, math.MaxInt64); err == nil {
			m, err = s.model(options)
		}
	})
	return m, cmp.Or(thrown, err)
}

// model rewrites the graph of s, and takes its tensors.
func (s *source) model(options []Option) (m *Model, err error) {
	chosen := settings{roles: map[string]role{}}
	for _, option := range options {
		option(&chosen)
	}
	p := &plan{message: s.message}
	var literal *engine.Program
	if p.inputs, p.outputs, literal, err = s.check(); err != nil {
		return nil, err
	}
	roles, err := assignRoles(s, literal.Stored, chosen.roles)
	if err != nil {
		return nil, err
	}
	for _, stored := range literal.Stored {
		stored.Value.Changes = roles[stored.Value.Initializer] != constantRole
	}
	rewrite.Fold(s.graph, ops.Table)
	rewrite.Prune(s.graph)
	fused := rewrite.Fuse(s.graph)
	rewrite.Prune(s.graph)
	var faults []engine.Fault
	if p.program, faults = engine.Compile(s.graph, ops.Table, fused); faults != nil {
		return nil, fmt.Errorf("%v: %w", faults[0].Node, faults[0].Cause)
	}
	m = newModel(p)
	if err := m.takeTensors(s, literal.Stored, roles, chosen.linearLayout); err != nil {
		return nil, err
	}
	if quantizes(s.graph) { // gradients would pass only by the residuals, and so be wrong
		module.Freeze(m)
	}
	return m, nil
}

// quantizes reports whether a node rounds its input to integers, as QuantizeLinear does.
func quantizes(g *ir.Graph) bool {
	return slices.ContainsFunc(g.Graphs(), func(g *ir.Graph) bool {
		return slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool {
			return strings.Contains(n.Op, "Quantize")
		})
	})
}
