package rewrite

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

var (
	scale, shift = such("scale", isVector), such("shift", isVector)

	layerNormRule = normRule("LayerNorm",
		oneOf(add(mul(standardized, scale), shift), mul(standardized, scale), standardized))
	rmsNormRule = normRule("RMSNorm", maybe(mul, maybeCast(overRootMeanSquare(x)), scale))

	standardized = overRootMeanSquare(as("centred", op("Sub", x, mean(x))))
)

func isVector(v *ir.Value) bool { return v.Stored != nil && v.Stored.Rank() == 1 }

// reduced matches a reduction whose axes are an attribute, or one constant.
func reduced(name string, p pattern) pattern {
	axis := func(_ *match, v *ir.Value, then func() bool) bool { return isNumber(v) && then() }
	return oneOf(op(name, p), op(name, p, axis))
}

func mean(p pattern) pattern { return reduced("ReduceMean", p) }

// overRootMeanSquare matches p/√(mean(p²)+eps).
func overRootMeanSquare(p pattern) pattern {
	square := oneOf(op("Pow", p, number(2)), op("Mul", p, p))
	root := op("Sqrt", add(mean(square), such("eps", isNumber)))
	return oneOf(op("Div", p, root), mul(p, oneOf(op("Reciprocal", root), op("Div", number(1), root))))
}

// reducedAxis returns the one axis that all reductions of a kind in m run along, and keep.
func (m *match) reducedAxis(op string) (axis int, found bool) {
	var all []int
	for _, n := range m.nodesOf(op) {
		axes := intsOf(n, "axes")
		if len(n.Inputs) > 1 {
			axes = tensor.ToSlice[int](n.Inputs[1].Stored)
		}
		if len(axes) != 1 || intOf(n, "keepdims", 1) == 0 {
			return 0, false
		}
		all = append(all, axes[0])
	}
	return all[0], slices.Min(all) == slices.Max(all)
}

func normRule(name string, p pattern) rule {
	return rule{name, p, func(m *match) (kernel, []*ir.Value) {
		axis, found := m.reducedAxis("ReduceMean")
		eps, keeps, centres := m.number("eps", 0), m.casts(), m.values["centred"] != nil
		if !found || !(eps > 0) {
			return nil, nil
		}
		return func(c engine.Call) *tensor.Tensor {
			x, scale, shift := c.In(0), c.Optional(1), c.Optional(2)
			if !isLast(axis, x) || !keeps(x.DType()) || !fitsRows(scale, x) || !fitsRows(shift, x) {
				return nil
			}
			if centres {
				return x.LayerNorm([]int{x.Size(-1)}, scale, shift, eps)
			}
			return x.RMSNorm([]int{x.Size(-1)}, scale, eps)
		}, m.inputs("x", "scale", "shift")
	}}
}

// logSumExpRule is for precision: in 16 bits the sum would lose its small terms.
var logSumExpRule = rule{
	"LogSumExp", op("Log", reduced("ReduceSum", op("Exp", x))),
	func(m *match) (kernel, []*ir.Value) {
		axis, found := m.reducedAxis("ReduceSum")
		if !found {
			return nil, nil
		}
		return func(c engine.Call) *tensor.Tensor {
			if x := c.In(0); x.DType().IsFloat() && x.Rank() > 0 && x.Numel() > 0 {
				return x.To(tensor.Float64).LogSumExpKeep(axis).To(x.DType())
			}
			return nil
		}, m.inputs("x")
	},
}

func isLast(axis int, x *tensor.Tensor) bool {
	return x.Rank() > 0 && (axis == -1 || axis == x.Rank()-1)
}

func fitsRows(vector, x *tensor.Tensor) bool {
	return vector == nil || vector.Size(0) == x.Size(-1) && vector.DType() == x.DType()
}
