package test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/export"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// An exportable is a function with the model that holds its weights.
type exportable struct {
	model module.Module
	onnx.Function
}

// otherInputs returns random inputs whose dynamic sizes are all grown by more, or are the least if
// that is 0. A mask has padding anywhere but at the start.
func (e exportable) otherInputs(more int) map[string]*tensor.Tensor {
	inputs, random := map[string]*tensor.Tensor{}, tensor.Factory{Generator: tensor.NewGenerator(7)}
	for _, in := range e.Inputs {
		shape := in.Example.Shape()
		for axis, name := range in.Dynamic {
			switch r := e.Sizes[name]; {
			case name == "":
			case more == 0 && strings.HasPrefix(name, "batch"):
				shape[axis] = 1
			default:
				shape[axis] += (more + len(name)%3 + 1) * max(r.MultipleOf, 1)
				if r.Max > 0 {
					shape[axis] = min(shape[axis], r.Max)
				}
			}
		}
		t := random.Randn(shape...)
		if !in.Example.DType().IsFloat() {
			t = random.Rand(shape...).MulScalar(in.Example.Amax().Item() + 1).Floor()
			t.Select(-1, 0).Fill(in.Example.Flatten(0, -1).At(0).Item())
		}
		inputs[in.Name] = t.To(in.Example.DType())
	}
	return inputs
}

// write exports e into a folder, and saves inputs of other sizes there with what e gives for them.
func (e exportable) write(t *testing.T, folder string) (path string, runs []state.Dict) {
	path = filepath.Join(folder, "model.onnx")
	expect.NoError(t, os.MkdirAll(folder, 0o777))
	expect.NoError(t, onnx.Export(t.Context(), path, e.model, e.Function))
	for _, more := range []int{0, 11} {
		run := e.otherInputs(more)
		var inputs []*tensor.Tensor
		for _, in := range e.Inputs {
			inputs = append(inputs, run[in.Name].Clone())
		}
		for i, out := range grad.InferAll(e.Forward, inputs...) {
			run[e.Outputs[i]] = out
		}
		expect.NoError(t, state.Write(filepath.Join(folder, fmt.Sprint(more, ".npz")), run))
		runs = append(runs, run)
	}
	return path, runs
}

func (e exportable) roundTrip(t *testing.T) {
	path, runs := e.write(t, t.TempDir())
	imported := expect.Must(onnx.Import(path))
	for _, run := range runs {
		inputs := maps.Clone(run)
		maps.DeleteFunc(inputs, func(name string, _ *tensor.Tensor) bool {
			return slices.Contains(e.Outputs, name)
		})
		for name, got := range expect.Must(imported.Run(t.Context(), inputs)) {
			if !got.AllClose(run[name], 1e-4, 1e-4) {
				t.Errorf("%s is\n%v\nwant\n%v", name, got, run[name])
			}
		}
	}
}

func zooExportable(t *testing.T, name string) exportable {
	model, err := pretrained.Load[module.Module](t.Context(), name)
	expect.NoError(t, err)
	return exportable{model, expect.Must(export.Function(model))}
}

const zooFolder = "../nnlayers/zoo"

func TestExportsOfUsersModelsRoundTrip(t *testing.T) {
	for name, e := range usersExportables() {
		t.Run(name, e.roundTrip)
	}
}

func TestExportsOfTheZooRoundTrip(t *testing.T) {
	for name := range strings.FieldsSeq(`bert/mpnet heads/bert-sequence modernbert/long gpt2/plain
		llama/gemma3 vision/dinov2 vision/resnet sentence/poolings seq2seq/text-t5`) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			zooExportable(t, filepath.Join(zooFolder,
				strings.Replace(name, "/", "/testdata/", 1))).roundTrip(t)
		})
	}
}

// STRUT_EXPORT_MODELS may list further models, by folder or by name on the hub.
func TestONNXRuntimeRunsExports(t *testing.T) {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" {
		t.Skip("STRUT_PYTHON names no Python with onnx and onnxruntime")
	}
	folder, models := t.TempDir(), strings.Fields(os.Getenv("STRUT_EXPORT_MODELS"))
	all := usersExportables()
	maps.Copy(all, layerExportables())
	for name, e := range all {
		t.Run(name, func(t *testing.T) { e.write(t, filepath.Join(folder, name)) })
	}
	for family := range strings.FieldsSeq("bert gpt2 heads llama modernbert sentence seq2seq vision whisper") {
		for _, config := range expect.Must(filepath.Glob(filepath.Join(zooFolder, family,
			"testdata/*/config.json"))) {
			models = append(models, filepath.Dir(config))
		}
	}
	for _, model := range append(models, zooFolder+"/pretrained/testdata/resnet18") {
		name := strings.NewReplacer(zooFolder+"/", "", "/testdata/", "-", "/", "-").Replace(model)
		t.Run(name, func(t *testing.T) { zooExportable(t, model).write(t, filepath.Join(folder, name)) })
	}
	out, err := exec.Command(python, "peers/onnx_exports.py", folder).CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
}

func TestExportNamesWeightsByKeyAndStoresTiesOnce(t *testing.T) {
	e := zooExportable(t, zooFolder+"/gpt2/testdata/plain")
	path, _ := e.write(t, t.TempDir())
	keys := func(m module.Module) []string {
		return slices.Sorted(maps.Keys(maps.Collect(module.Parameters(m))))
	}
	imported := expect.Must(onnx.Import(path))
	if got, want := keys(imported), keys(e.model); !slices.Equal(got, want) {
		t.Errorf("the weights are %q, want %q", got, want)
	}
	if got := imported.Inputs()[0].String(); got != "int64[batch_size sequence_length]" {
		t.Errorf("the first input is %s", got)
	}
}

// Past its original context this model has other rotations, which the file lacks.
func TestExportedLongRopeRefusesLongTexts(t *testing.T) {
	e := zooExportable(t, zooFolder+"/llama/testdata/longrope")
	path, _ := e.write(t, t.TempDir())
	ones := tensor.Factory{DType: tensor.Int64}.Ones(1, e.Sizes["sequence_length"].Max+1)
	_, err := expect.Must(onnx.Import(path)).Run(t.Context(),
		map[string]*tensor.Tensor{"input_ids": ones, "attention_mask": ones})
	expect.Error(t, err, "Gather")
}

func TestExportReturnsAModelsFault(t *testing.T) {
	for want, model := range map[string]*nnlayers.Linear{"is nil": {}, "is lazy": nnlayers.NewLazyLinear(2)} {
		expect.Error(t, onnx.Export(t.Context(), t.TempDir()+"/x.onnx", model, onnx.Function{}), want)
	}
}

func TestExportRefuses(t *testing.T) {
	type T = tensor.Tensor
	kept := tensor.Zeros(4)
	for name, c := range map[string]struct {
		forward func(x *T) *T
		want    string
	}{
		"read":   {func(x *T) *T { return x.DivScalar(x.Amax().Item()) }, "export_test.go:"},
		"mask":   {func(x *T) *T { return x.MaskedSelect(x.GtScalar(0)) }, "reads into Go"},
		"op":     {func(x *T) *T { return x.Lgamma() }, "export_test.go:"},
		"random": {func(x *T) *T { return x.Add(x.RandLike(nil)) }, "no translation"},
		"state":  {func(x *T) *T { return x.Add(kept.AddInPlace(x.At(0, 0))) }, "no state"},
		"loop":   {func(x *T) *T { return tensor.Stack(0, x.Unbind(1)...) }, "other ops"},
		"table":  {func(x *T) *T { return x.Add(sinusoids(x.Size(1), 4)) }, "a Max"},
		"formula": {func(x *T) *T { return x.MulScalar(math.Log(float64(x.Size(1)))) },
			"no simple function"},
		"capped size": {func(x *T) *T { return x.DivScalar(float64(min(x.Size(1), 20))) },
			"differs from"},
		"branch at one": {func(x *T) *T {
			if x.Size(0) == 1 {
				return x.Neg()
			}
			return x.Exp()
		}, "Neg in"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			path := filepath.Join(folder, "old.onnx")
			expect.NoError(t, os.WriteFile(path, []byte("old"), 0o666))
			e := ofSequences(func(x *T) []*T { return []*T{c.forward(x)} })
			expect.Error(t, onnx.Export(t.Context(), path, e.model, e.Function), c.want)
			if string(expect.Must(os.ReadFile(path))) != "old" || len(expect.Must(os.ReadDir(folder))) != 1 {
				t.Error("a refused export changed the folder")
			}
		})
	}
}

func TestExportChecksItsArguments(t *testing.T) {
	type T = tensor.Tensor
	for want, spoil := range map[string]func(e *exportable){
		"Dequantize": func(e *exportable) {
			expect.Must(module.Quantize(e.model, tensor.Int8Rows))
		},
		"belongs to two": func(e *exportable) { e.Outputs[0] = "layers.0.weight" },
		"each of the outputs": func(e *exportable) {
			e.Outputs = append(e.Outputs, "more")
		},
		`no input has the dynamic size "rows"`: func(e *exportable) {
			e.Sizes = map[string]onnx.Range{"rows": {}}
		},
		"outside": func(e *exportable) {
			e.Sizes = map[string]onnx.Range{"length": {Max: 5}}
		},
		"and 2 before": func(e *exportable) { e.Inputs[0].Dynamic[1] = "batch" },
		"say which in Sizes": func(e *exportable) {
			e.Inputs[0].Dynamic = []string{"", "", "features"}
		},
		"would be stored": func(e *exportable) {
			e.Forward = func(...*T) []*T { return []*T{e.Inputs[0].Example.Exp()} }
		},
		`changes "layers.0.bias"`: func(e *exportable) {
			bias := expect.Must(module.Lookup[*grad.Parameter](e.model, "layers.0.bias"))
			e.Forward = func(in ...*T) []*T { bias.Stored().Detach().Zero(); return in }
		},
	} {
		layer := nnlayers.NewLinear(4, 4)
		e := ofSequences(func(x *T) []*T { return []*T{layer.Forward(x)} }, layer)
		spoil(&e)
		expect.Error(t, onnx.Export(t.Context(), filepath.Join(t.TempDir(), "m.onnx"), e.model,
			e.Function), want)
	}
}

func TestExportKeepsFloat16(t *testing.T) {
	e := zooExportable(t, zooFolder+"/llama/testdata/qwen3")
	expect.NoError(t, module.To(e.model, tensor.Float16))
	path, _ := e.write(t, t.TempDir())
	if got := expect.Must(onnx.Import(path)).Outputs()[0].DType; got != tensor.Float16 {
		t.Errorf("the logits are %v", got)
	}
}
