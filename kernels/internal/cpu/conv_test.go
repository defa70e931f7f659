package cpu

import (
	"math"
	"testing"

	"github.com/strut/strut/internal/prim"
)

func (r trial) converted(v prim.View, dtype prim.DType) prim.View {
	twin := r.filled(v.Layout, dtype)
	Backend.Copy(twin, v)
	return twin
}

func (r trial) expectLike(got, want prim.View, slack float64, kernel func()) {
	r.Helper()
	r.expect(got, slack, func(i []int) float64 { return get(want, i...) }, kernel)
}

// anyConv suits one of the methods: direct, depthwise or Winograd's.
func (r trial) anyConv() convCase {
	if r.IntN(4) == 0 {
		padding, out := r.IntN(4), [2]int{7 + r.IntN(7), 7 + r.IntN(2)}
		in := [2]int{out[0] + 2 - 2*padding, out[1] + 2 - 2*padding}
		return r.convCase(1+r.IntN(2), pick(r, 1, 1, 2), pick(r, 16, 70), pick(r, 16, 21, 80),
			window3x3(padding), in, out)
	}
	w, in, out := r.window()
	channels := pick(r, [3]int{5, 1, 1}, [3]int{5, 1, 2}, [3]int{6, 2, 3}, [3]int{1, 70, 80}, [3]int{1, 3, 16})
	return r.convCase(1+r.IntN(3), channels[0], channels[1], channels[2], w, in, out)
}

func TestConvInOtherDTypes(t *testing.T) {
	defer func(old int) { pieceElements = old }(pieceElements)
	forTrials(t, 90, func(r trial) {
		pieceElements = pick(r, 10, 500, 5000)
		c, dtype := r.anyConv(), pick(r, prim.Float16, prim.BFloat16, prim.Float64)
		bias := r.strided(c.y.Shape[1:2], prim.Float32)
		other := func(v prim.View) prim.View { return r.converted(v, dtype) }
		check := func(like prim.View, kernel func(dst prim.View, as func(prim.View) prim.View)) {
			want, got := r.filled(like.Layout, prim.Float32), r.filled(like.Layout, dtype)
			kernel(want, func(v prim.View) prim.View { return v })
			slack := 2.0
			if dtype == prim.Float64 { // the float32 result is the less exact
				slack = 1e-3 / tolerances[dtype]
			}
			r.expectLike(got, want, slack, func() { kernel(got, other) })
		}
		check(c.y, func(y prim.View, as func(prim.View) prim.View) {
			Backend.Conv(y, as(c.x), as(c.weight), as(bias), c.window)
		})
		check(c.x, func(x prim.View, as func(prim.View) prim.View) {
			Backend.ConvInputGrad(x, as(c.y), as(c.weight), c.window)
		})
		check(c.weight, func(weight prim.View, as func(prim.View) prim.View) {
			Backend.ConvWeightGrad(weight, as(c.x), as(c.y), c.window)
		})
	})
}

func TestConvThenHasTheBitsOfSeparateKernels(t *testing.T) {
	forTrials(t, 80, func(r trial) {
		c := r.anyConv()
		vector := func() prim.View { return r.contiguous(c.y.Shape[1:2], prim.Float32) }
		bias, want := pick(r, prim.View{}, vector()), r.images(c.y.Shape...)
		then := prim.Epilogue{
			Norm: pick(r, nil, &prim.BatchNorm{
				Mean: vector(), Variance: vector(), Weight: vector(), Bias: vector(), Eps: 5,
			}),
			Residual:   pick(r, prim.View{}, r.images(c.y.Shape...)),
			Activation: pick(r, prim.ReLU, prim.SiLU), Activates: r.IntN(3) > 0,
		}
		Backend.Conv(want, r.spoil(c.x, math.NaN(), math.Inf(1)), c.weight, bias, c.window)
		if then.Norm != nil {
			Backend.BatchNorm(want, want, *then.Norm)
		}
		if then.Residual.Present() {
			Backend.Binary(prim.Add, want, want, then.Residual)
		}
		if then.Activates {
			Backend.Unary(then.Activation, want, want)
		}
		weight := prim.Weight{View: c.weight}
		if Backend.PacksFilters(weight.Layout, c.x.Shape[1]/weight.Shape[1], c.window) {
			weight.Memory, weight.Packed = Backend.PackWeight(c.weight), true
			back := r.images(weight.Shape...)
			r.expectLike(back, c.weight, 0, func() { Backend.UnpackWeight(back, weight.Memory) })
		}
		r.expectLike(c.y, want, 0, func() { Backend.ConvThen(c.y, c.x, weight, bias, c.window, then) })
	})
}

func TestNaNStaysInItsGroup(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		c := r.convCase(1, 8, 2, 2, window3x3(1), [2]int{8, 8}, [2]int{8, 8})
		for _, v := range []prim.View{c.x, c.y} {
			store(v, place(v, []int{0, 0, 4, 4}), math.NaN())
		}
		y, dx, dweight := r.images(c.y.Shape...), r.images(c.x.Shape...), r.images(c.weight.Shape...)
		Backend.Conv(y, c.x, c.weight, prim.View{}, c.window)
		Backend.ConvInputGrad(dx, c.y, c.weight, c.window)
		Backend.ConvWeightGrad(dweight, c.x, c.y, c.window)
		for channel := range 16 {
			for _, v := range []float64{get(y, 0, channel, 4, 4), get(dx, 0, channel, 4, 4), get(dweight, channel, 0, 1, 1)} {
				if math.IsNaN(v) != (channel < 2) {
					t.Errorf("channel %d has %v", channel, v)
				}
			}
		}
	})
}
