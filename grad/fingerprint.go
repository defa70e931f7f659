package grad

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// A fingerprint stands for the result of a checkpointed function, in a few numbers on its device.
//
// It is no hash, since a function that ranges over a map adds in another order each time. It
// sums the elements with fixed random weights, so it changes if they swap places, and hardly
// changes with their rounding.
type fingerprint struct {
	shape []int
	// result and indices are each from project. The second is nil if no index was saved.
	result, indices *tensor.Tensor
}

func fingerprintOf(result *tensor.Tensor, indices []*core.Tensor) fingerprint {
	defer core.Suspend()()
	f := fingerprint{shape: result.Shape(), result: project(result)}
	for _, index := range publicAll(indices) {
		sums := project(index).ToDevice(result.Device())
		if f.indices != nil {
			sums = sums.Add(f.indices)
		}
		f.indices = sums
	}
	return f
}

// project returns [2, 2]: the weighted sum and its square norm, for the ordinary elements of t
// and for the extreme ones. Those count by their logarithm, so that an infinity, or a logit
// masked by -1e9, neither hides the others nor moves unnoticed.
func project(t *tensor.Tensor) (sums *tensor.Tensor) {
	const extreme, forNaN = 1e3, 200
	_ = Scope(func(in ...*tensor.Tensor) error { // the function returns no error
		x := in[0].To(tensor.Float32)
		random := x.Factory()
		random.Generator = tensor.NewGenerator(0)
		weights := random.Uniform(-1, 1, x.Shape()...)

		size := x.Abs()
		ordinary := size.LtScalar(extreme)
		logarithm := size.Clamp(1, math.MaxFloat32).Log().Mul(x.Sign()).MaskedFill(x.IsNaN(), forNaN)
		var rows []*tensor.Tensor
		for _, part := range []*tensor.Tensor{x.MaskedFill(ordinary.LogicalNot(), 0), logarithm.MaskedFill(ordinary, 0)} {
			part = part.Mul(weights)
			rows = append(rows, tensor.Stack(0, part.Sum(), part.Square().Sum()))
		}
		sums = Keep(tensor.Stack(0, rows...))
		return nil
	}, (*tensor.Tensor)(raw(t).Detached(nil)))
	return sums
}

func (f fingerprint) matches(g fingerprint) bool {
	return slices.Equal(f.shape, g.shape) && projectionsMatch(f.result, g.result) && projectionsMatch(f.indices, g.indices)
}

func projectionsMatch(p, q *tensor.Tensor) bool {
	const tolerance = 1e-5 // of the norm: well above float32's rounding
	if p == nil || q == nil {
		return p == q
	}
	a, b := tensor.ToSlice[float64](p), tensor.ToSlice[float64](q)
	for row := 0; row < len(a); row += 2 {
		norm := math.Sqrt(a[row+1])
		if max(math.Abs(a[row]-b[row]), math.Abs(norm-math.Sqrt(b[row+1]))) > tolerance*norm {
			return false
		}
	}
	return true
}
