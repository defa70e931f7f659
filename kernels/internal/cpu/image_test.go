package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// convCase holds the operands of one convolution, in random layouts.
type convCase struct {
	x, weight, y prim.View
	window       prim.Window
}

// images is strided, or else channels-last, which kernels use without a copy.
func (r trial) images(shape ...int) prim.View {
	if r.IntN(3) == 0 {
		return r.strided(shape, prim.Float32)
	}
	return r.filled(prim.ChannelsLast(shape...).At(1), prim.Float32)
}

func (r trial) window() (w prim.Window, in, out [2]int) {
	for axis := range 2 {
		w.Size[axis], w.Stride[axis], w.Padding[axis], w.Dilation[axis] = pick(r, 1, 1, 2, 3), pick(r, 1, 1, 2, 3), pick(r, 0, 0, 1, 3), pick(r, 1, 1, 2)
		out[axis] = 1 + r.IntN(6)
		in[axis] = max(w.At(axis, out[axis]-1, w.Size[axis]-1)+1-r.IntN(3)+r.IntN(2), 1)
	}
	return w, in, out
}

func (r trial) convCase(batch, groups, in, out int, w prim.Window, inSize, outSize [2]int) convCase {
	return convCase{
		r.images(batch, groups*in, inSize[0], inSize[1]),
		r.images(groups*out, in, w.Size[0], w.Size[1]),
		r.images(batch, groups*out, outSize[0], outSize[1]), w,
	}
}

func window3x3(padding int) prim.Window {
	return prim.Window{
		Size: [2]int{3, 3}, Stride: [2]int{1, 1},
		Padding: [2]int{padding, padding}, Dilation: [2]int{1, 1},
	}
}

// check compares the three kernels with sums over every product of the convolution.
func (c convCase) check(r trial, slack float64) {
	r.Helper()
	x, weight, y := c.x, c.weight, c.y
	size := func(v prim.View) int { return v.Offset + v.Span() }
	wantX, wantWeight, wantY := make([]float64, size(x)), make([]float64, size(weight)), make([]float64, size(y))
	in, perGroup := weight.Shape[1], y.Shape[1]*weight.Shape[1]/x.Shape[1]
	xs, weights := slice[float32](x.Memory.Host, size(x)), slice[float32](weight.Memory.Host, size(weight))
	eachIndex(slices.Concat(y.Shape, weight.Shape[2:]), func(i []int) {
		row, column := c.window.At(0, i[2], i[4]), c.window.At(1, i[3], i[5])
		if row < 0 || row >= x.Shape[2] || column < 0 || column >= x.Shape[3] {
			return
		}
		atX, atWeight, atY := place(x, []int{i[0], i[1] / perGroup * in, row, column}), place(weight, []int{i[1], 0, i[4], i[5]}), place(y, i[:4])
		g := load(y, atY)
		for range in {
			wantY[atY] += float64(xs[atX]) * float64(weights[atWeight])
			wantX[atX] += g * float64(weights[atWeight])
			wantWeight[atWeight] += g * float64(xs[atX])
			atX, atWeight = atX+x.Strides[1], atWeight+weight.Strides[1]
		}
	})
	bias := pick(r, prim.View{}, r.strided(y.Shape[1:2], prim.Float32))
	scaled := func(want []float64) float64 { return slack * slices.Max(want) }
	dx, dweight, out := r.filled(x.Layout, prim.Float32), r.filled(weight.Layout, prim.Float32), r.filled(y.Layout, prim.Float32)
	r.expect(out, scaled(wantY), func(i []int) float64 {
		if bias.Present() {
			return wantY[place(y, i)] + get(bias, i[1])
		}
		return wantY[place(y, i)]
	}, func() { Backend.Conv(out, x, weight, bias, c.window) })
	r.expect(dx, scaled(wantX), func(i []int) float64 { return wantX[place(x, i)] }, func() {
		Backend.ConvInputGrad(dx, y, weight, c.window)
	})
	r.expect(dweight, scaled(wantWeight), func(i []int) float64 { return wantWeight[place(weight, i)] }, func() { Backend.ConvWeightGrad(dweight, x, y, c.window) })
}

// The operands are small multiples of 1/32, so that direct sums are exact.
func TestConv(t *testing.T) {
	forTrials(t, 300, func(r trial) {
		w, in, out := r.window()
		channels := pick(r, [2]int{1, 1}, [2]int{1 + r.IntN(3), 1 + r.IntN(3)},
			[2]int{1 + r.IntN(12), 1 + r.IntN(40)})
		groups := pick(r, 1, 1, 2, 1+20/(channels[0]*channels[1]))
		r.convCase(1+r.IntN(2), groups, channels[0], channels[1], w, in, out).check(r, 0)
	})
}

func TestConvInManyBlocks(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		strided, pointwise := window3x3(1), window3x3(0)
		strided.Stride, pointwise.Size = [2]int{2, 2}, [2]int{1, 1}
		r.convCase(3, 1, 40, 3, strided, [2]int{30, 34}, [2]int{15, 17}).check(r, 0.1)
		r.convCase(2, 1, 130, 140, strided, [2]int{3, 3}, [2]int{2, 2}).check(r, 0.1)
		r.convCase(2, 1, 350, 2, pointwise, [2]int{15, 15}, [2]int{15, 15}).check(r, 0.1)
		r.convCase(3, 9, 1, 1, window3x3(1), [2]int{20, 21}, [2]int{20, 21}).check(r, 0.1)
	})
}

func TestWinograd(t *testing.T) {
	forTrials(t, 10, func(r trial) {
		padding, out := r.IntN(4), [2]int{7 + r.IntN(4), 7 + r.IntN(7)}
		in := [2]int{out[0] + 2 - 2*padding, out[1] + 2 - 2*padding}
		r.convCase(1+r.IntN(2), pick(r, 1, 1, 2), pick(r, 16, 19, 70), pick(r, 16, 21, 35), window3x3(padding), in, out).check(r, 2)
	})
	forTrials(t, 1, func(r trial) { // tiles enough for several rounds
		r.convCase(1450, 1, 16, 16, window3x3(1), [2]int{2, 4}, [2]int{2, 4}).check(r, 2)
	})
}

func TestMaxPool(t *testing.T) {
	forTrials(t, 200, func(r trial) {
		w, in, out := r.window()
		batch, channels := 1+r.IntN(2), 1+r.IntN(20)
		x := r.spoil(r.images(batch, channels, in[0], in[1]), math.NaN(), math.Inf(-1))
		y, dy, dx := r.images(batch, channels, out[0], out[1]), r.images(batch, channels, out[0], out[1]), r.images(x.Shape...)
		want := map[int]float64{}
		r.expect(y, 0, func(i []int) float64 {
			largest, winner := math.Inf(-1), -1
			eachIndex(w.Size[:], func(tap []int) {
				at := []int{i[0], i[1], w.At(0, i[2], tap[0]), w.At(1, i[3], tap[1])}
				if at[2] < 0 || at[2] >= in[0] || at[3] < 0 || at[3] >= in[1] || math.IsNaN(largest) {
					return
				}
				if v := get(x, at...); winner < 0 || v > largest || math.IsNaN(v) {
					largest, winner = v, place(dx, at)
				}
			})
			want[winner] += get(dy, i...)
			return largest
		}, func() { Backend.MaxPool(y, x, w) })
		r.expect(dx, 0, func(i []int) float64 { return want[place(dx, i)] }, func() {
			Backend.MaxPoolGrad(dx, dy, x, w)
		})
	})
}

func TestChannelMomentsFarFromZero(t *testing.T) {
	forTrials(t, 10, func(r trial) {
		x := r.images(3, 1+r.IntN(20), 1+r.IntN(400))
		Backend.BinaryScalar(prim.Add, x, x, prim.Number(1e4))
		average := func(channel int, f func(v float64) float64) (sum float64) {
			eachIndex(with(x.Shape, 1, 1), func(i []int) { sum += f(get(x, i[0], channel, i[2])) })
			return sum / float64(3*x.Shape[2])
		}
		wantMean := func(i []int) float64 {
			return average(i[0], func(v float64) float64 { return v })
		}
		mean, variance := r.contiguous(x.Shape[1:2], prim.Float32), r.contiguous(x.Shape[1:2], prim.Float32)
		kernel := func() { Backend.ChannelMoments(mean, variance, x) }
		r.expect(mean, 0.1, wantMean, kernel)
		r.expect(variance, 1, func(i []int) float64 {
			center := wantMean(i)
			return average(i[0], func(v float64) float64 { return (v - center) * (v - center) })
		}, kernel)
	})
}

func TestBatchNorm(t *testing.T) {
	forTrials(t, 30, func(r trial) {
		channels, length := pick(r, 1, 3, 16, 37), pick(r, 1, 5, 140)
		vector := func() prim.View { return r.contiguous([]int{channels}, prim.Float32) }
		x, y, dy, dx := r.images(2, channels, length), r.images(2, channels, length), r.images(2, channels, length), r.images(2, channels, length)
		norm := prim.BatchNorm{
			Mean: vector(), Variance: vector(), Weight: vector(),
			Bias: vector(), Eps: 5, FromBatch: r.IntN(2) == 0,
		}
		inverse := func(c int) float64 { return 1 / math.Sqrt(get(norm.Variance, c)+norm.Eps) }
		standard := func(i []int) float64 {
			return (get(x, i...) - get(norm.Mean, i[1])) * inverse(i[1])
		}
		r.expect(y, 1, func(i []int) float64 { return standard(i)*get(norm.Weight, i[1]) + get(norm.Bias, i[1]) }, func() { Backend.BatchNorm(y, x, norm) })

		sums, products := make([]float64, channels), make([]float64, channels)
		eachIndex(x.Shape, func(i []int) {
			sums[i[1]] += get(dy, i...)
			products[i[1]] += get(dy, i...) * standard(i)
		})
		dWeight, dBias := vector(), vector()
		kernel := func() { Backend.BatchNormGrad(dx, dWeight, dBias, dy, x, norm) }
		r.expect(dWeight, 1, func(i []int) float64 { return products[i[0]] }, kernel)
		r.expect(dBias, 0, func(i []int) float64 { return sums[i[0]] }, kernel)
		dx = r.images(x.Shape...)
		r.expect(dx, 4, func(i []int) float64 {
			c := i[1]
			throughMoments := truth(norm.FromBatch) * (sums[c] + standard(i)*products[c]) / float64(2*length)
			return (get(dy, i...) - throughMoments) * inverse(c) * get(norm.Weight, c)
		}, pick(r, kernel, func() {
			Backend.BatchNormGrad(dx, prim.View{}, prim.View{}, dy, x, norm)
		}))
	})
}
