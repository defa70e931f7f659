//go:build cuda

package kernels_cuda

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

var _ prim.BatchNormKernels = (*device)(nil)

// batchNorm is BatchNorm of norm.cu.
type batchNorm struct {
	space
	out, x, mean, variance, weight, bias operand
	eps                                  float64
}

// perChannel returns a vector, which may be absent, in the rank of x and along its channels.
func perChannel(vector, x prim.View) prim.View {
	if !vector.Present() {
		return vector
	}
	shape, strides := slices.Repeat([]int{1}, len(x.Shape)), make([]int, len(x.Shape))
	shape[1], strides[1] = x.Shape[1], vector.Strides[0]
	return vector.With(prim.NewLayout(shape, strides, vector.Offset))
}

// spread is perChannel, broadcast to the shape of x.
func spread(vector, x prim.View) prim.View {
	if !vector.Present() {
		return vector
	}
	return vector.With(perChannel(vector, x).Broadcast(x.Shape))
}

// temporaryLike lies in memory as x does, in the type that x is computed in.
func (d *device) temporaryLike(x prim.View) prim.View {
	return d.temporary(x.DType.Compute(), x.Numel).With(x.Packed())
}

func (d *device) ChannelMoments(mean, variance, x prim.View) {
	defer d.enter("ChannelMoments").leave()
	average := func(op prim.ReduceOp, dst, src prim.View) {
		sums := d.temporaryLike(dst)
		d.reduce(op, perChannel(sums, x), src)
		d.binary(prim.Div, dst, sums, prim.View{}, prim.Number(float64(x.Numel/x.Shape[1])))
	}
	average(prim.Sum, mean, x)
	centered := d.temporaryLike(x)
	d.binary(prim.Sub, centered, x, spread(mean, x), prim.Scalar{})
	average(prim.SumSquares, variance, centered)
}

func (d *device) BatchNorm(y, x prim.View, norm prim.BatchNorm) {
	defer d.enter("BatchNorm").leave()
	d.normalize(y, x, norm, spread(norm.Weight, x), spread(norm.Bias, x))
}

// normalize takes a weight and a bias in the shape of x, in place of those of norm.
func (d *device) normalize(y, x prim.View, norm prim.BatchNorm, weight, bias prim.View) {
	args := batchNorm{eps: norm.Eps}
	args.space = d.elementwise(binding{&args.out, y}, binding{&args.x, x}, binding{&args.weight, weight}, binding{&args.bias, bias},
		binding{&args.mean, spread(norm.Mean, x)}, binding{&args.variance, spread(norm.Variance, x)})
	launch(d, typed("norm", "batch_norm", x.DType), args.shares(), &args)
}

func (d *device) BatchNormGrad(dx, dWeight, dBias, dy, x prim.View, norm prim.BatchNorm) {
	defer d.enter("BatchNormGrad").leave()
	throughStatistics := dx.Present() && norm.FromBatch
	if throughStatistics && !dWeight.Present() {
		dWeight = d.temporary(x.DType.Compute(), x.Shape[1])
	}
	if throughStatistics && !dBias.Present() {
		dBias = d.temporary(x.DType.Compute(), x.Shape[1])
	}
	if dWeight.Present() {
		terms := d.temporaryLike(x)
		d.normalize(terms, x, norm, dy, prim.View{})
		d.reduce(prim.Sum, perChannel(dWeight, x), terms)
	}
	if dBias.Present() {
		d.reduce(prim.Sum, perChannel(dBias, x), dy)
	}
	if !dx.Present() {
		return
	}
	if !norm.FromBatch {
		dWeight, dBias = prim.View{}, prim.View{}
	}
	var args struct {
		batchNorm
		dy, dWeight, dBias operand
		count              float64
	}
	args.eps, args.count = norm.Eps, float64(x.Numel/x.Shape[1])
	args.space = d.elementwise(binding{&args.out, dx}, binding{&args.x, x}, binding{&args.dy, dy},
		binding{&args.mean, spread(norm.Mean, x)}, binding{&args.variance, spread(norm.Variance, x)},
		binding{&args.weight, spread(norm.Weight, x)},
		binding{&args.dWeight, spread(dWeight, x)}, binding{&args.dBias, spread(dBias, x)})
	launch(d, typed("norm", "batch_norm_grad", x.DType), args.shares(), &args)
}
