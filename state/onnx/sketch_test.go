package onnx

import (
	"bytes"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// sketch writes a model of opset 17 from lines, which may also be parted by semicolons:
//
//	in x 2 3          an input of float32; "ids" is one of int64
//	weight w 3 4      an initializer with seeded values
//	y = Gemm x w transB=1
//	out y
//
// An operand such as 0.5, or [1,2] for integers, becomes a Constant.
func sketch(text string) *onnxpb.Model {
	g, random := &onnxpb.Graph{Name: "sketch"}, tensor.Factory{Generator: tensor.NewGenerator(1)}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == ';' }) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		info := &onnxpb.ValueInfo{Name: words[1], Type: &onnxpb.Type{Tensor: &onnxpb.TensorType{DType: 1}}}
		switch words[0] {
		case "in", "ids":
			declared := info.Type.Tensor
			if declared.Shape = new(onnxpb.Shape); words[0] == "ids" {
				declared.DType = 7
			}
			for _, size := range sketchInts[int64](words[2:]) {
				declared.Shape.Dims = append(declared.Shape.Dims, &onnxpb.Dim{Size: &size})
			}
			g.Inputs = append(g.Inputs, info)
		case "weight":
			values := random.Rand(sketchInts[int](words[2:])...).AddScalar(0.1).MulScalar(0.3)
			g.Initializers = append(g.Initializers, onnxpb.NewTensor(words[1], values))
		case "out":
			g.Outputs = append(g.Outputs, info)
		default:
			sketchNode(g, words[0], words[2], words[3:])
		}
	}
	return &onnxpb.Model{IRVersion: 8, Graph: g, Opsets: []*onnxpb.Opset{{Version: 17}}}
}

func sketchInts[T int | int64](words []string) (ints []T) {
	for _, word := range words {
		ints = append(ints, T(expect.Must(strconv.Atoi(word))))
	}
	return ints
}

func sketchNode(g *onnxpb.Graph, output, op string, operands []string) {
	list := func(text string) []int64 { return sketchInts[int64](strings.Split(strings.Trim(text, "[]"), ",")) }
	n := &onnxpb.Node{Op: op, Outputs: []string{output}}
	for i, operand := range operands {
		if name, value, found := strings.Cut(operand, "="); found {
			a := &onnxpb.Attribute{Name: name, Kind: onnxpb.KindInts}
			if strings.Contains(value, ".") {
				a.Kind, a.Float = onnxpb.KindFloat, new(float32(expect.Must(strconv.ParseFloat(value, 32))))
			} else if a.Ints = list(value); value[0] != '[' {
				a.Kind, a.Int, a.Ints = onnxpb.KindInt, &a.Ints[0], nil
			}
			n.Attributes = append(n.Attributes, a)
			continue
		}
		var value *tensor.Tensor
		if whole, err := strconv.Atoi(operand); err == nil {
			value = tensor.Scalar(whole)
		} else if number, err := strconv.ParseFloat(operand, 32); err == nil {
			value = tensor.Scalar(float32(number))
		} else if operand[0] == '[' {
			value = tensor.FromSlice(list(operand))
		}
		if value != nil {
			operand = "/" + output + strconv.Itoa(i)
			g.Nodes = append(g.Nodes, &onnxpb.Node{Op: "Constant", Outputs: []string{operand}, Attributes: []*onnxpb.Attribute{
				{Name: "value", Kind: onnxpb.KindTensor, Tensor: onnxpb.NewTensor("", value)},
			}})
		}
		n.Inputs = append(n.Inputs, operand)
	}
	g.Nodes = append(g.Nodes, n)
}

func sketchBytes(model *onnxpb.Model) []byte {
	var file bytes.Buffer
	if err := onnxpb.Encode(&file, model); err != nil {
		panic(err)
	}
	return file.Bytes()
}

// importSketch also returns the ops that are left after rewriting.
func importSketch(t testing.TB, model *onnxpb.Model, options ...Option) (*Model, string) {
	t.Helper()
	file := sketchBytes(model)
	s, err := readSource(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), nil, math.MaxInt64)
	expect.NoError(t, err)
	m, err := s.model(options)
	expect.NoError(t, err)
	var ops []string
	for _, n := range s.graph.Nodes {
		ops = append(ops, strings.ReplaceAll(n.Op, "fused ", "*"))
	}
	return m, strings.Join(ops, " ")
}

// sampleInputs returns the same inputs each time. Integers are from -2 to 2.
func sampleInputs(m *Model) map[string]*tensor.Tensor {
	inputs, random := map[string]*tensor.Tensor{}, tensor.Factory{Generator: tensor.NewGenerator(2)}
	for _, port := range m.Inputs() {
		var shape []int
		for _, dim := range port.Shape {
			shape = append(shape, dim.Size)
		}
		if inputs[port.Name] = random.Randn(shape...); port.DType == tensor.Int64 {
			inputs[port.Name] = random.RandInt(5, shape...).SubScalar(2)
		}
	}
	return inputs
}

func inferY(t testing.TB, m *Model) *tensor.Tensor {
	t.Helper()
	outputs, err := m.Infer(t.Context(), sampleInputs(m))
	expect.NoError(t, err)
	return outputs["y"]
}

var nearly = expect.Tolerance{Relative: 1e-4, Absolute: 1e-5}
