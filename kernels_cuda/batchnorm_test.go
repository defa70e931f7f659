//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// The CPU's kernels compute in float32 alone. Package test/cuda covers float64.
func (r *trial) compareBatchNorm(layout func() *prim.Layout, dtype prim.DType) {
	r.Helper()
	r.slack = 8
	shape := layout().Shape
	vector := func() prim.View { return r.filled(r.dense(shape[1]), prim.Float32) }
	optional := func(v prim.View) prim.View {
		if r.IntN(3) == 0 {
			return prim.View{}
		}
		return v
	}
	x, fromBatch := r.filled(layout(), dtype), r.IntN(3) > 0
	normOf := func(v []prim.View) prim.BatchNorm {
		return prim.BatchNorm{
			Mean: v[0], Variance: v[1], Weight: v[2], Bias: v[3], Eps: 5, FromBatch: fromBatch,
		}
	}
	mean, variance, weight, bias := vector(), vector(), optional(vector()), optional(vector())
	r.compare("moments", func(b kernels.Backend, v []prim.View) {
		b.(prim.BatchNormKernels).ChannelMoments(v[0], v[1], v[2])
	}, vector(), vector(), x)
	r.compare("output", func(b kernels.Backend, v []prim.View) {
		b.(prim.BatchNormKernels).BatchNorm(v[4], v[5], normOf(v))
	}, mean, variance, weight, bias, r.wild(layout(), dtype), x)
	r.compare("gradients", func(b kernels.Backend, v []prim.View) {
		b.(prim.BatchNormKernels).BatchNormGrad(v[4], v[5], v[6], v[7], v[8], normOf(v))
	}, mean, variance, weight, bias, optional(r.wild(layout(), dtype)), optional(vector()),
		optional(vector()), r.filled(r.imageLayout(r.source, shape...), dtype), x)
}

func TestBatchNorm(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range []prim.DType{prim.Float32, prim.Float16, prim.BFloat16} {
		for range 25 {
			shape := []int{1 + r.IntN(5), r.oneOf(1, 3, 8, 13, 36)}
			for range r.IntN(4) {
				shape = append(shape, r.oneOf(1, 2, 4, 7))
			}
			layout := func() *prim.Layout { return r.imageLayout(r.strided, shape...) }
			r.compareBatchNorm(layout, dtype)
		}
	}
}

func TestBatchNormInChunks(t *testing.T) {
	r := newTrial(t)
	r.compareBatchNorm(func() *prim.Layout { return prim.ChannelsLast(3, 37, 701) }, prim.Float32)
	r.compareBatchNorm(func() *prim.Layout { return prim.RowMajor(3, 2, 22001) }, prim.Float32)
}

func TestChannelMomentsFarFromZero(t *testing.T) {
	r := newTrial(t)
	layouts := []*prim.Layout{prim.ChannelsLast(2, 32, 1100), prim.RowMajor(2, 3, 1101)}
	for _, layout := range layouts {
		x := r.filledBy(layout, prim.Float32, func() float64 { return 1e4 + r.NormFloat64() })
		vector := func() prim.View { return r.wild(prim.RowMajor(layout.Shape[1]), prim.Float32) }
		r.compare("moments", func(b kernels.Backend, v []prim.View) {
			b.(prim.BatchNormKernels).ChannelMoments(v[0], v[1], v[2])
		}, vector(), vector(), x)
	}
}
