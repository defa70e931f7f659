package module_test

import (
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type slots struct {
	module.Base
	weight *grad.Parameter
	Bias   *grad.Parameter `nn:",optional"`
	Mean   *tensor.Tensor  `nn:"buffer"`
	Head   layer
	Loose  any
	Value  scale
	ByName map[string][1]any
}

func newSlots() *slots {
	return module.Register(&slots{
		weight: parameter(1), Mean: vector(0), Head: newScale(),
		Loose: parameter(1), Value: *newScale(),
		ByName: map[string][1]any{"x": {pair{parameter(1), parameter(2)}}},
	})
}

func TestSetAssigns(t *testing.T) {
	m, head, mean := newSlots(), newScale(), vector(5)
	expect.NoError(t, module.Set(m, "head", head))
	expect.NoError(t, module.Set(m, "mean", mean))
	for _, path := range []string{"weight", "bias", "loose", "value.w", "by_name.x.0.a"} {
		expect.NoError(t, module.Set(m, path, head.W))
	}
	if m.Head != head || m.Mean != mean || m.ByName["x"][0].(pair).a != head.W {
		t.Error("a value was not assigned")
	}
	wantKeys(t, module.Parameters(m), "weight by_name.x.0.b")
	expect.NoError(t, module.Set(m, "bias", nil))
	if m.Bias != nil {
		t.Error("an optional parameter was not cleared")
	}
}

func TestSetRefusesAndChangesNothing(t *testing.T) {
	m := newSlots()
	before, err := module.Entries(m)
	expect.NoError(t, err)
	for _, c := range []struct {
		path    string
		value   any
		problem string
	}{
		{"weight", vector(1), "Parameter.Set"},
		{"bias", vector(1), "module.Parametrize"},
		{"loose", vector(1), "would never be trained"},
		{"mean", parameter(1), "it is a buffer"},
		{"weight", nil, "optional"},
		{"weight", (*grad.Parameter)(nil), "is nil"},
		{"mean", nil, "optional"},
		{"by_name.x.0.b", nil, "is nil"},
		{"by_name.x.0", vector(1), "not a buffer"},
		{"head", parameter(1), "takes a module"},
		{"head", m, "takes a module_test.layer"},
		{"head", &scale{}, "head.w"},
		{"value", nil, "cannot be nil"},
		{"by_name.x.0", m, "cycle"},
		{"wieght", parameter(1), `did you mean "weight"`},
		{"", m, "the model itself"},
	} {
		expect.Error(t, module.Set(m, c.path, c.value), `cannot set "`+c.path+`"`, c.problem)
		if after, err := module.Entries(m); !reflect.DeepEqual(after, before) {
			t.Fatalf("a refused Set of %q changed the model: %v, %v", c.path, after, err)
		}
	}
}

func TestSetMendsFaultsOneAtATime(t *testing.T) {
	m := hold([]*scale{nil, nil})
	expect.NoError(t, module.Set(m, "v.0", newScale()))
	expect.NoError(t, module.Set(m, "v.1", newScale()))
	expect.NoError(t, module.Validate(m))
}

func TestRollingCache(t *testing.T) {
	m := newSlots()
	m.Mean, m.weight = vector(1, 2, 3), parameter(1, 2, 3)
	module.Freeze(m)

	m.Mean = m.Mean.Roll(1, 0)
	expect.Values(t, m.Mean, 3, 1, 2)
	expect.NoError(t, module.Set(m, "mean", m.Mean.Roll(1, 0)))
	expect.Values(t, m.Mean, 2, 3, 1)
	expect.NoError(t, m.weight.Set(m.weight.Value().Roll(1, 0)))
	expect.Values(t, m.weight.Value(), 3, 1, 2)

	expect.Error(t, module.Set(m, "weight", m.weight.Value().Roll(1, 0)), "it is a parameter")
	if err := m.weight.Set(parameter(1, 1, 1).Value().Roll(1, 0)); !errors.Is(err, grad.ErrCutsGradient) {
		t.Errorf("copying a tensor with a history gave %v", err)
	}
}

func TestAssigningAResultToAParameterDoesNotCompile(t *testing.T) {
	const source = `package p
import ("github.com/strut/strut/grad"; "github.com/strut/strut/tensor")
type M struct { W *grad.Parameter; B *tensor.Tensor }
func roll(m *M) {
	m.B = m.B.Roll(1, 0)
	m.W = m.W.Value().Roll(1, 0)
}`
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	expect.NoError(t, err)
	config := types.Config{Importer: compiledPackages(t, files)}
	_, err = config.Check("p", files, []*ast.File{file}, nil)
	expect.Error(t, err, "p.go:6", "cannot use m.W.Value().Roll(1, 0)")
}

func compiledPackages(t *testing.T, files *token.FileSet) types.Importer {
	return importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		export, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(export)))
	})
}
