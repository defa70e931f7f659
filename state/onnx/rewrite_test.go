package onnx

import (
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

const (
	rowsSketch  = "in x 2 3 8; weight w 8 8; weight b 8; weight g 8;"
	imageSketch = "in x 1 4 6 6; weight w 4 4 3 3; weight b 4; weight g 4; weight m 4; weight s 4;"
	headsSketch = "in q 2 2 3 4; in k 2 2 4 5; in v 2 2 5 4; ids i 2 1 1 5; weight w 4; u = Mul q w;"
	normSketch  = "m = ReduceMean x axes=[AXES]; d = Sub x m; p = Pow d 2.0; v = ReduceMean p axes=[AXES];" +
		"e = Add v 1e-5; r = Sqrt e; n = Div d r; s = Mul n g; y = Add s b"
	// The second sequence has no key to look at.
	maskSketch = "f = Cast i to=1; l = Less f 0.0; z = Range 0 2 1; r = Reshape z [2,1,1,1];" +
		"all = Equal r 1; h = Or l all;"
)

// Each graph is rewritten to the given ops, where a star marks a fused one. Its results and
// gradients must be those of a twin that gives every value as an output, and so cannot be fused.
func TestRewritingKeepsResultsAndGradients(t *testing.T) {
	norm := func(axis string) string { return rowsSketch + strings.ReplaceAll(normSketch, "AXES", axis) }
	const gelu = "d = Div p 1.4142135; e = Erf d; a = Add e 1.0; m = Mul p a; y = Mul m "
	for _, c := range []struct{ name, graph, ops string }{
		{"linear", rowsSketch + "p = MatMul x w; q = Add b p; r = Add x q; y = Relu r", "*Linear"},
		{"tied", rowsSketch + "u = Transpose w; p = MatMul x u; y = MatMul p w", "*Linear *Linear"},
		{"gemm", "in x 2 8; weight w 4 8; weight b 4; p = Gemm x w b transB=1; y = Tanh p", "*Linear"},
		{"scaled gemm", "in x 2 8; weight w 8 4; y = Gemm x w alpha=0.5", "Gemm"},
		{"vector", "in x 8; weight w 8 4; weight b 1; p = MatMul x w; y = Add p b", "*Linear Add"},
		{"doubled", rowsSketch + "p = MatMul x w; y = Add p p", "*Linear Add"},
		{"wider residual", "in x 1 8; in r 3 8; weight w 8 8; p = MatMul x w; y = Add p r", "*Linear"},
		{"gelu", rowsSketch + "p = MatMul x w;" + gelu + "0.5", "*Linear"},
		{"nearly gelu", rowsSketch + "p = MatMul x w;" + gelu + "0.5001", "*Linear Div Erf Add Mul Mul"},
		{"tanh gelu", rowsSketch + "p = Mul x g; h = Mul p 0.5; c = Pow p 3.0; d = Mul c 0.044715;" +
			"e = Add p d; f = Mul e 0.7978845608; t = Tanh f; a = Add t 1.0; y = Mul h a", "Mul *GELUTanh"},
		{"silu", rowsSketch + "p = MatMul x w; s = Sigmoid p; y = Mul s p", "*Linear"},
		{"layer norm", norm("-1"), "*LayerNorm"},
		{"norm of another axis", norm("1"), "*LayerNorm"},
		{"norm of two axes", norm("1,2"), "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"},
		{"rms norm", rowsSketch + "p = Pow x 2.0; v = ReduceMean p axes=[2]; e = Add v 1e-6; r = Sqrt e;" +
			"i = Div 1.0 r; n = Mul x i; c = Cast n to=1; y = Mul g c", "*RMSNorm"},
		{"conv", imageSketch + "c = Conv x w b pads=[1,1,1,1]; n = BatchNormalization c g b m s;" +
			"r = Add n x; y = Relu r", "*Conv"},
		{"uneven conv", imageSketch + "c = Conv x w pads=[1,0,0,1]; y = Relu c", "Conv Relu"},
		{"embedding", "ids i 2 6; weight w 5 4; y = Gather w i", "*Embedding"},
		{"attention", headsSketch + maskSketch + "mask = Where h -3.4028234e38 0.0;" +
			"s = MatMul u k; d = Div s 2.0; a = Add d mask; p = Softmax a axis=3; y = MatMul p v",
			"Mul Cast Less Range Reshape Equal Or Where *Attention"},
		{"guarded attention", headsSketch + "a = Mul u 0.7; b = Mul k 0.7; s = MatMul a b; p = Softmax s;" +
			"n = IsNaN p; g = Where n 0.0 p; y = MatMul g v", "Mul *Attention"},
		{"filled attention", headsSketch + maskSketch + "s = MatMul u k; a = Where h -3.4028234e38 s;" +
			"p = Softmax a; y = MatMul p v", "Mul Cast Less Range Reshape Equal Or *Attention"},
		{"softmax over queries", headsSketch + "s = MatMul u k; p = Softmax s axis=2; y = MatMul p v", "Mul *Attention"},
		{"shapes", rowsSketch + "p = Mul x g; s = Shape p; n = Gather s 1; u = Unsqueeze n [0];" +
			"c = Concat u [-1] axis=0; y = Reshape p c", "Mul Reshape"},
		{"constants", rowsSketch + "a = Sqrt 4.0; c = Neg a; i = Identity g; dead = Unheard x; y = Mul i c", "Mul"},
		{"huge constant", rowsSketch + "a = Expand 1.0 [60000,60000]; c = Slice a [0,0] [1,8]; y = Mul g c",
			"Expand Slice Mul"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fused, ops := importSketch(t, sketch(c.graph+"; out y"))
			if ops != c.ops {
				t.Errorf("the ops are %q, want %q", ops, c.ops)
			}
			twin := sketch(c.graph)
			for _, n := range twin.Graph.Nodes {
				if n.Op != "Unheard" && n.Op != "Expand" {
					twin.Graph.Outputs = append(twin.Graph.Outputs, sketch("out "+n.Outputs[0]).Graph.Outputs...)
				}
			}
			literal, _ := importSketch(t, twin)
			expect.Close(t, "result", inferY(t, fused), inferY(t, literal), nearly)
			want := gradientsOf(t, literal)
			for key, got := range gradientsOf(t, fused) {
				expect.Close(t, key, got, want[key], nearly)
			}
		})
	}
}

func gradientsOf(t *testing.T, m *Model) map[string]*tensor.Tensor {
	y := expect.Must(m.Run(t.Context(), sampleInputs(m)))["y"]
	expect.NoError(t, grad.Backward(y.Sin().Sum()))
	gradients := map[string]*tensor.Tensor{}
	for key, p := range module.Parameters(m) {
		if gradients[key] = p.Grad(); p.Grad() == nil {
			t.Fatalf("%s has no gradient", key)
		}
	}
	return gradients
}

func TestAnEmptyTensorIsNotFoldedIntoAVastOne(t *testing.T) {
	_, ops := importSketch(t, sketch("weight w 0 1000000000000; y = ReduceProd w axes=[0]; out y"))
	if ops != "ReduceProd" {
		t.Errorf("the ops are %q", ops)
	}
}

// Under Infer each value is released after its last use, but not while a view or a body needs it.
func TestReleasesWaitForViewsAndBodies(t *testing.T) {
	model := sketch("in x 64 512; a = Neg x; v = Transpose a; b = Exp x; c = Exp b; k = Less 0.0 1.0;" +
		"y = If k; out y; out v; out x")
	branch := &onnxpb.Attribute{Name: "then_branch", Kind: onnxpb.KindGraph, Graph: sketch("z = Add a c; out z").Graph}
	other := *branch
	other.Name = "else_branch"
	model.Graph.Nodes[len(model.Graph.Nodes)-1].Attributes = []*onnxpb.Attribute{branch, &other}
	m, _ := importSketch(t, model)
	x := sampleInputs(m)["x"].Tanh()
	var outputs map[string]*tensor.Tensor
	grad.Infer(func(x *tensor.Tensor) *tensor.Tensor {
		outputs = expect.Must(m.Run(t.Context(), map[string]*tensor.Tensor{"x": x}))
		return x
	}, x)
	expect.Close(t, "y", outputs["y"], x.Exp().Exp().Sub(x), nearly)
	expect.Close(t, "v", outputs["v"], x.Neg().T(), nearly)
	expect.Close(t, "Forward", grad.Infer(m.Forward, x), outputs["y"], nearly)
}

func TestDynamicallyQuantizedProduct(t *testing.T) {
	build := func(outputs string) (*Model, string) {
		model := sketch("in x 3 40; weight b 2; q = DynamicQuantizeLinear x; p = MatMulInteger q w xZero zero;" +
			"f = Cast p to=1; s = Mul f scale; y = Add s b;" + outputs)
		model.Graph.Nodes[0].Outputs = []string{"q", "scale", "xZero"}
		w := tensor.Factory{Generator: tensor.NewGenerator(3)}.RandInt(256, 40, 2).To(tensor.Uint8)
		model.Graph.Initializers = append(model.Graph.Initializers,
			onnxpb.NewTensor("w", w), onnxpb.NewTensor("zero", tensor.FromSlice([]uint8{128, 7})))
		return importSketch(t, model)
	}
	fused, ops := build("out y")
	literal, _ := build("out y; out p")
	if !strings.Contains(ops, "*IntegerProduct") {
		t.Errorf("the ops are %q", ops)
	}
	expect.Close(t, "y", inferY(t, savedAgain(t, fused)), inferY(t, literal), expect.Tolerance{})
	if fused.Forward(tensor.Ones(3, 40)).RequiresGrad() {
		t.Error("it is not frozen, though no gradient passes its rounding")
	}
}
