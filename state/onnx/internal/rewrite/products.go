package rewrite

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

var (
	matrix, filters = such("weight", isFloatOfRank(2)), such("weight", isFloatOfRank(4))
	bias            = such("bias", isVector)
	residual        = such("residual", func(v *ir.Value) bool { return !isVector(v) })

	linearRule = rule{"Linear", maybeActivated(maybe(add, oneOf(
		op("Gemm", x, matrix, bias), op("Gemm", x, matrix),
		maybe(add, op("MatMul", x, oneOf(matrix, op("Transpose", matrix))), bias),
	), residual)), buildLinear}

	convolved = oneOf(op("Conv", x, filters, bias), op("Conv", x, filters))
	convRule  = rule{"Conv", maybeActivated(maybe(add, oneOf(
		op("BatchNormalization", convolved, scale, shift, named("mean"), named("variance")), convolved,
	), residual)), buildConv}

	embeddingRule = rule{"Embedding", op("Gather", matrix, named("ids")), buildEmbedding}
)

func isFloatOfRank(rank int) func(*ir.Value) bool {
	return func(v *ir.Value) bool {
		return v.Stored != nil && v.Stored.Rank() == rank && v.Stored.DType().IsFloat()
	}
}

// rowsAreOutputs reports whether the weight of a product is [out, in] in the file.
func (m *match) rowsAreOutputs() (transposed, isLinear bool) {
	for _, n := range m.nodesOf("Gemm") {
		plain := floatOf(n, "alpha", 1) == 1 && floatOf(n, "beta", 1) == 1 && intOf(n, "transA", 0) == 0
		return intOf(n, "transB", 0) != 0, plain
	}
	for _, n := range m.nodesOf("Transpose") {
		order := intsOf(n, "perm")
		return true, order == nil || slices.Equal(order, []int{1, 0})
	}
	return false, true
}

func buildLinear(m *match) (kernel, []*ir.Value) {
	transposed, isLinear := m.rowsAreOutputs()
	weight, activate := m.values["weight"], m.activation()
	dtype, in, out := weight.Stored.DType(), weight.Stored.Size(0), weight.Stored.Size(1)
	if transposed {
		in, out = out, in
	}
	if b := m.values["bias"]; !isLinear || b != nil && b.Stored.Size(0) != out {
		return nil, nil
	}
	if weight.Use = ir.MultipliedByColumns; transposed {
		weight.Use = ir.MultipliedByRows
	}
	return func(c engine.Call) *tensor.Tensor {
		x, bias := c.In(0), c.Optional(2)
		if x.Rank() < 2 || x.Size(-1) != in || x.DType() != dtype {
			return nil
		}
		then := tensor.Epilogue{Residual: c.Optional(3), Activation: activate}
		// The parameter is [out, in] if just one of the file and the import has turned it.
		if p := c.Weight(1); p != nil && transposed != weight.Turned && p.Stored().DType() == dtype {
			if len(p.Parametrizations()) > 0 {
				return after(p.Linear(x, bias), then)
			}
			return then.Linear(x, p.WeightFor(x), bias)
		}
		if transposed {
			return then.Linear(x, c.In(1), bias)
		}
		return then.Linear(x, c.In(1).T(), bias)
	}, m.inputs("x", "weight", "bias", "residual")
}

func after(y *tensor.Tensor, then tensor.Epilogue) *tensor.Tensor {
	if then.Residual != nil {
		y = y.Add(then.Residual)
	}
	if then.Activation != nil {
		y = then.Activation(y)
	}
	return y
}

// convOptions returns those of a Conv that pads both ends of each dimension alike.
func convOptions(n *ir.Node) (options tensor.ConvOptions, found bool) {
	options = tensor.ConvOptions{
		Stride: intsOf(n, "strides"), Dilation: intsOf(n, "dilations"), Groups: intOf(n, "group", 1),
	}
	if pads := intsOf(n, "pads"); pads != nil {
		if len(pads) != 4 || !slices.Equal(pads[:2], pads[2:]) || slices.Min(pads) < 0 {
			return options, false
		}
		options.Padding = pads[:2]
	}
	auto := textOf(n, "auto_pad")
	hasBothAxes := len(options.Stride) != 1 && len(options.Dilation) != 1
	return options, (auto == "" || auto == "NOTSET") && hasBothAxes
}

func buildConv(m *match) (kernel, []*ir.Value) {
	options, found := convOptions(m.nodesOf("Conv")[0])
	activate, eps := m.activation(), 0.0
	for _, n := range m.nodesOf("BatchNormalization") {
		eps = max(floatOf(n, "epsilon", 1e-5), math.SmallestNonzeroFloat64)
		found = found && intOf(n, "training_mode", 0) == 0
	}
	if !found {
		return nil, nil
	}
	return func(c engine.Call) *tensor.Tensor {
		if c.In(0).Rank() != 4 {
			return nil
		}
		then := tensor.Epilogue{Residual: c.Optional(3), Activation: activate}
		if eps > 0 {
			then.Norm = &tensor.RunningNorm{
				Weight: c.In(4), Bias: c.In(5), Mean: c.In(6), Variance: c.In(7), Eps: eps,
			}
		}
		return then.Conv2d(c.In(0), c.In(1), c.Optional(2), options)
	}, m.inputs("x", "weight", "bias", "residual", "scale", "shift", "mean", "variance")
}

func buildEmbedding(m *match) (kernel, []*ir.Value) {
	table := m.values["weight"]
	if intOf(m.nodes[0], "axis", 0) != 0 {
		return nil, nil
	}
	dtype, rows := table.Stored.DType(), float64(table.Stored.Size(0))
	if table.Use != ir.MultipliedByRows { // a table that is also the head counts as a product's
		table.Use = ir.LookedUp
	}
	return func(c engine.Call) *tensor.Tensor {
		ids := c.In(1).To(tensor.Int64)
		ids = tensor.Where(ids.LtScalar(0), ids.AddScalar(rows), ids)
		if p := c.Weight(0); p != nil {
			return p.WeightFor(ids).Embedding(ids).To(dtype)
		}
		return c.In(0).Embedding(ids)
	}, m.inputs("weight", "ids")
}
