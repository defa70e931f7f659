package onnx

import (
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

func checkParameters(t *testing.T, message *onnxpb.Model, want string) {
	t.Helper()
	untouched, _ := importSketch(t, message)
	message.Producer = "pytorch"
	repaired, _ := importSketch(t, message)
	for _, m := range []*Model{repaired, savedAgain(t, repaired)} {
		var keys []string
		for key := range module.Parameters(m) {
			keys = append(keys, key)
		}
		if !slices.Equal(keys, strings.Fields(want)) {
			t.Errorf("the parameters are %q, want %q", keys, want)
		}
		expect.Close(t, "y", inferY(t, m), inferY(t, untouched), nearly)
	}
}

func TestALayerThatIsCalledTwiceStaysTied(t *testing.T) {
	message := sketch("in x 2 4; weight onnx::1 4 4; onnx::2 = Identity onnx::1; onnx::3 = Identity onnx::1;" +
		"a = MatMul x onnx::1; b = MatMul a onnx::2; y = MatMul b onnx::3; out y")
	for i, name := range []string{"/layers.0/MatMul", "/layers.0_1/MatMul", "/layers.1/MatMul"} {
		message.Graph.Nodes[2+i].Name = name
	}
	checkParameters(t, message, "onnx::1 onnx::3")
}

func TestAHeadIsTiedToItsTable(t *testing.T) {
	message := sketch("ids i 3; weight table 5 4; weight val_1 4 5; e = Gather table i; y = MatMul e val_1; out y")
	checkParameters(t, message, "table val_1")
	table := expect.Must(message.Graph.Initializers[0].Read(nil))
	message.Graph.Initializers[1] = onnxpb.NewTensor("val_1", table.T())
	checkParameters(t, message, "table")
}

func TestMasksAndStatisticsAreNotTrained(t *testing.T) {
	message := sketch("in x 2 2; weight w 2; weight bn.running_var 2;" +
		"a = Mul x w; b = Div a bn.running_var; y = Add b attn_mask; out y")
	mask := onnxpb.NewTensor("attn_mask", tensor.FromSlice([]float32{0, -100, 0, 0}, 2, 2))
	message.Graph.Initializers = append(message.Graph.Initializers, mask)
	checkParameters(t, message, "w")
}

func TestMergedAndFoldedParametersAreFound(t *testing.T) {
	message := sketch("in x 2 4; weight n1 4; weight val_1 4 4; weight cos 2 4;" +
		"a = Mul x n1; b = Mul a n1; c = MatMul b val_1; y = Mul c cos; out y")
	entry := func(key, value string) []*onnxpb.Entry { return []*onnxpb.Entry{{Key: key, Value: value}} }
	g := message.Graph
	g.Metadata = entry(signatureKey, "p_n1: PARAMETER target='n1'\np_n2: PARAMETER target='n2'\n"+
		"p_w: PARAMETER target='w'\nb_freq: BUFFER target='freq'")
	g.Nodes[1].Metadata = entry(callKey, "call_function[target=mul](args = (%a, %p_n2))")
	g.Values = []*onnxpb.ValueInfo{
		{Name: "val_1", Metadata: entry(foldedFromKey, "['w']")},
		{Name: "cos", Metadata: entry(foldedFromKey, "['arange', 'freq']")},
	}
	checkParameters(t, message, "n1 n2 val_1")
}

func TestAuthorsNamesAreNotTakenForMadeUp(t *testing.T) {
	checkParameters(t, sketch("in x 2 2; weight mean 2; weight spread 2; weight 1.gain; weight constraint;"+
		"a = Sub x mean; b = Div a spread; c = Mul b 1.gain; y = Mul c constraint; out y"), "1.gain constraint")
}

func TestLinearLayoutRestoresKeys(t *testing.T) {
	message := sketch("in x 2 4; weight onnx::MatMul_7 4 3; y = MatMul x onnx::MatMul_7; out y")
	message.Graph.Nodes[0].Name = "/layer.0/query/MatMul"
	m, _ := importSketch(t, message, LinearLayout())
	weight := expect.Must(module.Lookup[*grad.Parameter](m, "layer.0.query.weight"))
	expect.Close(t, "y", inferY(t, savedAgain(t, m)), sampleInputs(m)["x"].Linear(weight.Value(), nil), nearly)
}
