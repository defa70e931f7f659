package rewrite

import (
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// integerProductRule is for the product of a dynamically quantized model, whose sums are at once
// cast to float32. It adds them up in float32, which is exact up to 2²⁴. The integer kernels cannot
// serve, since they round x in a way of their own.
var integerProductRule = rule{
	"IntegerProduct",
	op("Cast", op("MatMulInteger", x, such("weight", isMatrix),
		named("x zero"), such("zero", isStored))),
	buildIntegerProduct,
}

func isStored(v *ir.Value) bool { return v.Stored != nil }

func isMatrix(v *ir.Value) bool { return v.Stored != nil && v.Stored.Rank() == 2 }

func buildIntegerProduct(m *match) (kernel, []*ir.Value) {
	weight, zero := m.values["weight"], m.values["zero"].Stored
	perColumn := zero.Rank() == 1 && zero.Size(0) == weight.Stored.Size(1)
	if !m.casts()(tensor.Float32) || zero.Numel() != 1 && !perColumn {
		return nil, nil
	}
	weight.Use = ir.MultipliedByColumns
	return func(c engine.Call) *tensor.Tensor {
		x, weight, xZero, zero := c.In(0), c.In(1), c.In(2), c.In(3)
		if x.Rank() < 2 || xZero.Numel() != 1 {
			return nil
		}
		rows := weight.T().MarkedLike(x).To(tensor.Float32)
		if zero.Any().Item() != 0 {
			rows = rows.Sub(zero.Reshape(-1, 1).To(tensor.Float32))
		}
		return x.To(tensor.Float32).Sub(xZero.Reshape().To(tensor.Float32)).Linear(rows, nil)
	}, m.inputs("x", "weight", "x zero", "zero")
}
