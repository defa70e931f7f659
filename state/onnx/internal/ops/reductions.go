package ops

import (
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A reducer keeps the dimensions that it reduces. There is at least one, and none is empty.
type reducer = func(x *tensor.Tensor, axes ...int) *tensor.Tensor

// reducing is the op of a reducer. Over no elements it gives ofNone.
func reducing(axesAreInputSince int, ofNone float64, reduce reducer) engine.Op {
	return func(n node) run {
		axesOf := listIn(n, "axes", 1, axesAreInputSince)
		keep, noneMeansNone := n.Flag("keepdims", true), n.Flag("noop_with_empty_axes", false)
		return func(c call) {
			x, axes := c.In(0), axesOf(c)
			// the rest of the op, such as a square, still applies
			if len(axes) == 0 && noneMeansNone || x.Rank() == 0 {
				c.Return(reduce(x.Unsqueeze(0), 0).Squeeze(0).To(x.DType()))
				return
			}
			if len(axes) == 0 {
				axes = nil
			}
			axes = axesIn(x.Rank(), axes)
			var y *tensor.Tensor
			if x.Numel() == 0 {
				y = saturated(x.SumKeep(axes...).To(x.DType()), ofNone)
			} else {
				y = reduce(x, axes...).To(x.DType())
			}
			if !keep {
				y = y.Squeeze(axes...)
			}
			c.Return(y)
		}
	}
}

// saturated returns a tensor like x that is full of value, or of the nearest that its dtype has.
func saturated(x *tensor.Tensor, value float64) *tensor.Tensor {
	switch dtype := x.DType(); {
	case dtype.IsFloat() || !math.IsInf(value, 0):
		return x.Factory().Full(value, x.Shape()...)
	case dtype == tensor.Bool:
		return x.FullLike(min(max(value, 0), 1))
	case dtype == tensor.Uint8:
		return x.FullLike(min(max(value, 0), math.MaxUint8))
	}
	least := x.FullLike(-math.Exp2(float64(8*x.DType().Size() - 1)))
	if value > 0 {
		return least.BitwiseNot()
	}
	return least
}

// precise returns x in a dtype that has room for its sums, means and logarithms.
func precise(x *tensor.Tensor) *tensor.Tensor {
	if !x.DType().IsFloat() {
		return x.To(tensor.Float64)
	}
	return widened(x)
}

func argExtreme(find func(x *tensor.Tensor, axis int) *tensor.Tensor) engine.Op {
	return func(n node) run {
		axis, keep := n.Int("axis", 0), n.Flag("keepdims", true)
		last := n.Flag("select_last_index", false)
		return func(c call) {
			var found *tensor.Tensor
			if x := c.In(0); x.Numel() == 0 && x.SumKeep(axis).Numel() == 0 {
				found = x.SumKeep(axis).To(tensor.Int64)
			} else if last {
				found = find(x.Flip(axis), axis).Neg().AddScalar(float64(x.Size(axis) - 1))
			} else {
				found = find(x, axis)
			}
			if !keep {
				found = found.Squeeze(axis)
			}
			c.Return(found)
		}
	}
}

// cumulative is a scan that starts from first.
func cumulative(first float64, scan func(x *tensor.Tensor, axis int) *tensor.Tensor) engine.Op {
	return func(n node) run {
		exclusive, reverse := n.Flag("exclusive", false), n.Flag("reverse", false)
		return func(c call) {
			x, axis := c.In(0), intIn(c, 1)
			if reverse {
				x = x.Flip(axis)
			}
			if exclusive {
				x = tensor.Cat(axis, x.Slice(axis, 0, 1).FullLike(first), x.Slice(axis, 0, -1))
			}
			if x = scan(x, axis).To(x.DType()); reverse {
				x = x.Flip(axis)
			}
			c.Return(x)
		}
	}
}

func logCumSumExp(n node) run {
	axis := n.Int("axis", 0)
	return func(c call) { c.Return(c.In(0).LogCumSumExp(axis)) }
}

func topK(n node) run {
	axis, fixed, pick := n.Int("axis", -1), 0, (*tensor.Tensor).TopK
	if n.Ignore("sorted"); !n.Flag("largest", true) {
		pick = (*tensor.Tensor).BottomK
	}
	countIsInput := n.Opset >= 10
	if !countIsInput {
		n.Need("k")
		fixed = n.Int("k", 0)
	}
	return func(c call) {
		k := fixed
		if countIsInput {
			k = intIn(c, 1)
		}
		c.Return(pick(c.In(0), axis, k))
	}
}

func init() {
	type t = *tensor.Tensor
	for name, op := range map[string]engine.Op{
		"Sum":  reducing(13, 0, t.SumKeep),
		"Prod": reducing(18, 1, t.ProdKeep),
		"Max":  reducing(18, math.Inf(-1), t.AmaxKeep),
		"Min":  reducing(18, math.Inf(1), t.AminKeep),
		"Mean": reducing(18, 0, func(x t, axes ...int) t {
			return precise(x).MeanKeep(axes...)
		}),
		"L1": reducing(18, 0, func(x t, axes ...int) t { return x.Abs().SumKeep(axes...) }),
		"L2": reducing(18, 0, func(x t, axes ...int) t {
			return precise(x).VectorNormKeep(2, axes...)
		}),
		"SumSquare": reducing(18, 0, func(x t, axes ...int) t {
			return widened(x).Square().SumKeep(axes...)
		}),
		"LogSum": reducing(18, math.Inf(-1), func(x t, axes ...int) t {
			return precise(x).SumKeep(axes...).Log()
		}),
		"LogSumExp": reducing(18, math.Inf(-1), func(x t, axes ...int) t {
			return precise(x).LogSumExpKeep(axes...)
		}),
	} {
		define("Reduce"+name, 1, 2, 1, op)
	}
	define("ArgMax", 1, 1, 1, argExtreme(t.ArgMaxKeep))
	define("ArgMin", 1, 1, 1, argExtreme(t.ArgMinKeep))
	define("CumSum", 11, 2, 1, cumulative(0, t.CumSum))
	define("CumProd", 26, 2, 1, cumulative(1, t.CumProd))
	define("LogCumSumExp", 29, 1, 1, logCumSumExp)
	define("TopK", 1, 2, 2, topK)
}
