package onnx

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

const perceptronSketch = "in x 3 32; weight fc1.weight 32 64; weight fc1.bias 64; weight fc2.weight 2 64;" +
	"a = MatMul x fc1.weight; b = Add a fc1.bias; c = Mul b 0.3; d = Tanh c;" +
	"y = Gemm d fc2.weight transB=1; out y"

func inBothLayouts(t *testing.T, test func(t *testing.T, fresh func() *Model, firstKey string)) {
	for key, options := range map[string][]Option{"fc1.weight": nil, "fc1.weight.T": {LinearLayout()}} {
		t.Run(key, func(t *testing.T) {
			test(t, func() *Model {
				m, _ := importSketch(t, sketch(perceptronSketch), options...)
				return m
			}, key)
		})
	}
}

func trainAStep(t *testing.T, m *Model) {
	before := inferY(t, m)
	expect.NoError(t, grad.Backward(m.Forward(sampleInputs(m)["x"]).Sum()))
	expect.NoError(t, optim.NewSGD(m, 0.1).Step())
	if inferY(t, m).Sub(before).Abs().Amax().Item() < 1e-2 {
		t.Error("a step changed nothing")
	}
}

func savedAgain(t *testing.T, m *Model) *Model {
	path := filepath.Join(t.TempDir(), "tuned.onnx")
	expect.NoError(t, m.Save(path))
	return expect.Must(Import(path))
}

func TestATunedModelIsClonedAndSaved(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, fresh func() *Model, _ string) {
		m, loaded := fresh(), fresh()
		before, clone := inferY(t, m), module.Clone(m)
		trainAStep(t, m)
		expect.Close(t, "clone", inferY(t, savedAgain(t, clone)), before, nearly)
		expect.Close(t, "written back", inferY(t, savedAgain(t, m)), inferY(t, m), nearly)
		path := filepath.Join(t.TempDir(), "state.safetensors")
		expect.NoError(t, state.Save(path, m))
		expect.NoError(t, state.Load(path, loaded))
		expect.Close(t, "state", inferY(t, loaded), inferY(t, m), nearly)
		if module.Freeze(m); m.Forward(tensor.Ones(3, 32)).RequiresGrad() {
			t.Error("a frozen model records")
		}
	})
}

// A MatMul's weight is stored by columns, which no optimizer may notice.
func TestBothLayoutsTrainAlike(t *testing.T) {
	var results []*tensor.Tensor
	for _, options := range [][]Option{nil, {LinearLayout()}} {
		m, _ := importSketch(t, sketch(perceptronSketch), options...)
		expect.NoError(t, grad.Backward(m.Forward(sampleInputs(m)["x"]).Sin().Sum()))
		expect.NoError(t, optim.NewAdamW(m, 0.1).Step())
		results = append(results, inferY(t, m))
	}
	expect.Close(t, "y", results[0], results[1], nearly)
}

func TestQuantizedWithLoRA(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, fresh func() *Model, firstKey string) {
		m := fresh()
		if keys := expect.Must(module.Quantize(m, tensor.Q8_0)); len(keys) != 2 {
			t.Errorf("%q were quantized, want both matrices", keys)
		}
		coarse := expect.Tolerance{Absolute: 0.05}
		expect.Close(t, "quantized", inferY(t, m), inferY(t, fresh()), coarse)
		expect.NoError(t, nnlayers.AddLoRA(m, 2, []string{firstKey}))
		a := expect.Must(module.Lookup[*grad.Parameter](m, firstKey+".lora_a"))
		expect.NoError(t, a.Set(a.Stored().Detach().OnesLike()))
		trainAStep(t, m)
		expect.Close(t, "merged", inferY(t, savedAgain(t, m)), inferY(t, m), coarse)
	})
}

func TestToChangesOnlyHowWeightsAreStored(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, fresh func() *Model, _ string) {
		m, rounded := fresh(), fresh()
		expect.NoError(t, module.To(m, tensor.BFloat16))
		expect.NoError(t, state.LoadDict(expect.Must(state.Snapshot(m)), rounded, state.ConvertDTypes()))
		expect.Close(t, "bfloat16", inferY(t, m), inferY(t, rounded), nearly)
		expect.Close(t, "written back", inferY(t, savedAgain(t, m)), inferY(t, m), nearly)
		trainAStep(t, m)
		expect.Refused(t, "must be float32[3 32]", func() { m.Forward(tensor.Ones(3, 32).To(tensor.BFloat16)) })
	})
}

func TestServesManyGoroutines(t *testing.T) {
	m, _ := importSketch(t, sketch(perceptronSketch))
	var group sync.WaitGroup
	for range 4 {
		x := tensor.Randn(3, 32)
		want := m.Forward(x).Detach()
		group.Go(func() {
			for range 20 {
				expect.Close(t, "y", grad.Infer(m.Forward, x), want, nearly)
			}
		})
	}
	group.Wait()
}

func TestAnOutputIsNeverAConstantItself(t *testing.T) {
	m, _ := importSketch(t, sketch("y = Neg 2.0; out y"))
	inferY(t, m).Zero()
	expect.Values(t, inferY(t, m), -2)
}

func TestRoles(t *testing.T) {
	const graph = "in x 2 4; weight w 4 4; weight gain; weight val_3; weight table 4; weight m 4; weight s 4;" +
		"weight g 4; copy = Identity g; a = MatMul x w; b = Mul a gain; c = Add b val_3; d = Add c table;" +
		"y = BatchNormalization d g copy m s; out y"
	byPyTorch := func(m *onnxpb.Model) { m.Producer = "pytorch" }
	for _, c := range []struct {
		name, want string
		change     func(*onnxpb.Model)
		options    []Option
	}{
		{"unknown exporter", "g table w | m s", func(*onnxpb.Model) {}, nil},
		{"older exporter", "copy g gain table w | m s", byPyTorch, nil},
		{"options", "g val_3 w | m s table", func(*onnxpb.Model) {}, []Option{AsBuffers("table"), AsParameters("val_3")}},
		{"signature", "g gain w | m s table", func(m *onnxpb.Model) {
			m.Graph.Metadata = []*onnxpb.Entry{{Key: signatureKey, Value: "p_w: PARAMETER target='w'\n" +
				"p_g: PARAMETER target='g'\np_gain: PARAMETER target='gain'\nb: BUFFER target='table' persistent=True"}}
		}, nil},
		{"in nodes", "g table w | m s", func(m *onnxpb.Model) {
			for _, w := range m.Graph.Initializers {
				m.Graph.Nodes = append(m.Graph.Nodes, &onnxpb.Node{
					Op: "Constant", Outputs: []string{w.Name},
					Attributes: []*onnxpb.Attribute{{Name: "value", Kind: onnxpb.KindTensor, Tensor: w}},
				})
			}
			m.Graph.Initializers = nil
		}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			message := sketch(graph)
			c.change(message)
			m, _ := importSketch(t, message, c.options...)
			var keys []string
			for key := range module.Parameters(m) {
				keys = append(keys, key)
			}
			keys = append(keys, "|")
			for key := range module.Buffers(m) {
				keys = append(keys, key)
			}
			if got := strings.TrimSuffix(strings.Join(keys, " "), " onnx_device"); got != c.want {
				t.Errorf("parameters | buffers: %q, want %q", got, c.want)
			}
			trainAStep(t, m)
			expect.Close(t, "written back", inferY(t, savedAgain(t, m)), inferY(t, m), nearly)
		})
	}
}

func TestStateReadsTheWeights(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	expect.NoError(t, os.WriteFile(path, sketchBytes(sketch(perceptronSketch)), 0o600))
	m := expect.Must(Import(path))
	before := inferY(t, m)
	trainAStep(t, m)
	expect.NoError(t, state.Load(path, m))
	expect.Close(t, "y", inferY(t, m), before, nearly)
}

func TestSaveRefuses(t *testing.T) {
	message := sketch("y = Neg w; out y")
	message.Graph.Initializers = []*onnxpb.Tensor{onnxpb.NewTensor("w", tensor.Ones(2).To(tensor.Float16))}
	m, _ := importSketch(t, message)
	expect.Error(t, m.Save(filepath.Join(t.TempDir(), "w.safetensors")), "state.Save")
	expect.NoError(t, module.To(m, tensor.Float32))
	expect.NoError(t, m.weights["w"].Set(tensor.Full(1e5, 2)))
	expect.Error(t, m.Save(filepath.Join(t.TempDir(), "m.onnx")), "too large for float16")
}
