package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// LayerNorm gives t's last dimensions, which have the given shape, a mean of zero and a variance of
// one, then multiplies by weight and adds bias. Those have that shape too, or are nil. PyTorch's
// default eps is 1e-5.
func (t *Tensor) LayerNorm(shape []int, weight, bias *Tensor, eps float64) *Tensor {
	return rowNorm{op: "LayerNorm", centered: true, eps: eps}.over(shape, t, weight, bias)
}

// RMSNorm divides t by √(mean(t²) + eps) over its last dimensions, which have the given shape, then
// multiplies by weight, which has that shape too or is nil.
func (t *Tensor) RMSNorm(shape []int, weight *Tensor, eps float64) *Tensor {
	return rowNorm{op: "RMSNorm", eps: eps}.over(shape, t, weight, nil)
}

// GroupNorm splits the channels of t [batch, channels, ...] into groups and normalizes each group
// of each sample as LayerNorm does. The weight and bias are [channels] or nil.
func (t *Tensor) GroupNorm(groups int, weight, bias *Tensor, eps float64) *Tensor {
	t.needFloat()
	t.needRankAtLeast(2)
	channels := t.Size(1)
	if groups <= 0 || channels%groups != 0 {
		t.failf("%d channels do not split into %d groups", channels, groups)
	}
	t.needCoefficients("weight", weight, []int{channels})
	t.needCoefficients("bias", bias, []int{channels})

	return rowNorm{op: "GroupNorm", centered: true, eps: eps}.inGroups(groups, t, weight, bias).
		summarized("NormOfGroups", attributes{ints("groups", groups), numbers("eps", eps)}, t, weight, bias)
}

func (n rowNorm) inGroups(groups int, t, weight, bias *Tensor) *Tensor {
	x := t.Reshape(t.Size(0), groups, t.Size(1)/groups, product(t.shape()[2:]))
	const leastArea = 16 // below it, the kernel's call for each channel costs too much
	if kernel, ok := fused[prim.GroupNormKernels](x); ok && x.Numel() > 0 && x.Size(3) >= leastArea {
		return n.fuse(normKernel{kernel.GroupNorm, kernel.GroupNormGrad, 2, n.composedGroups},
			x, weight, bias).Reshape(t.shape()...)
	}
	return n.composedGroups(x, weight, bias).Reshape(t.shape()...).narrowedLike(t)
}

// composedGroups takes x as [batch, groups, channels of a group, area].
func (n rowNorm) composedGroups(x, weight, bias *Tensor) *Tensor {
	y := n.apply(x.wide().Flatten(2, 3), nil, nil).Reshape(x.shape()...)
	if weight != nil {
		y = y.Mul(weight.wide().Reshape(x.Size(1), x.Size(2), 1))
	}
	if bias != nil {
		y = y.Add(bias.wide().Reshape(x.Size(1), x.Size(2), 1))
	}
	return y
}

// A rowNorm normalizes along the last dimension.
type rowNorm struct {
	op       string
	eps      float64
	centered bool
}

// over treats the last dimensions of t, which have shape, as one.
func (n rowNorm) over(shape []int, t, weight, bias *Tensor) *Tensor {
	t.needFloat()
	first := t.Rank() - len(shape)
	if len(shape) == 0 || first < 0 || !slices.Equal(t.shape()[first:], shape) {
		t.failf("the input does not end in the normalized shape %v, or that is empty",
			slices.Clone(shape))
	}
	t.needCoefficients("weight", weight, shape)
	t.needCoefficients("bias", bias, shape)
	if len(shape) == 1 {
		return n.apply(t, weight, bias)
	}
	flat := func(c *Tensor) *Tensor {
		if c == nil {
			return nil
		}
		return c.Flatten(-len(shape), -1)
	}
	return n.apply(flat(t), flat(weight), flat(bias)).Reshape(t.shape()...)
}

func (n rowNorm) apply(x, weight, bias *Tensor) *Tensor {
	kernel, ok := fused[prim.NormKernels](x)
	if !ok || x.Numel() == 0 {
		return n.composed(x, weight, bias).narrowedLike(x)
	}
	return n.fuse(normKernel{kernel.Norm, kernel.NormGrad, 1, n.composed}, x, weight, bias)
}

// A normKernel normalizes so many of the last dimensions, as its composition does.
type normKernel struct {
	forward     func(op prim.Norm, y prim.View)
	backward    func(op prim.Norm, dx, dWeight, dBias, dy prim.View)
	dims        int
	composition func(x, weight, bias *Tensor) *Tensor
}

func (n rowNorm) fuse(kernel normKernel, x, weight, bias *Tensor) *Tensor {
	x = x.Contiguous()
	dtype, rows := x.narrowedType(weight, bias), product(x.shape()[:x.Rank()-kernel.dims])
	y := result(dtype, x.layout().RowMajor(), x, weight, bias)
	stats := result(dtype.computed(), prim.RowMajor(rows, 2), y)
	kernel.forward(n.describe(x, weight, bias, stats), y.operand())
	fusion{
		inputs:  []*Tensor{x, weight, bias},
		scratch: []*Tensor{stats},
		gradients: func(grads, s []*Tensor, wanted []bool) []*Tensor {
			d := make([]*Tensor, len(wanted))
			for i := range d {
				if wanted[i] {
					d[i] = result(s[i].DType(), s[i].layout().RowMajor(), grads[0])
				}
			}
			x, weight, stats := s[0], s[1], s[3]
			dx, dWeight, dBias := d[0], d[1], d[2]
			kernel.backward(n.describe(x, weight, nil, stats),
				dx.operand(), dWeight.operand(), dBias.operand(), grads[0].contiguousOperand())
			return d
		},
		composition: func(inputs []*Tensor) []*Tensor {
			return []*Tensor{kernel.composition(inputs[0], inputs[1], inputs[2]).To(dtype)}
		},
	}.finish(n.op, attributes{numbers("eps", n.eps)}, y)
	return y
}

func (n rowNorm) describe(x, weight, bias, stats *Tensor) prim.Norm {
	return prim.Norm{
		X: x.operand(), Weight: weight.contiguousOperand(),
		Bias: bias.contiguousOperand(), Stats: stats.operand(),
		Eps: n.eps, Centered: n.centered,
	}
}

func (n rowNorm) composed(x, weight, bias *Tensor) *Tensor {
	x, weight, bias = x.wide(), weight.wide(), bias.wide()
	if n.centered {
		x = x.Sub(x.MeanKeep(-1))
	}
	y := x.Mul(x.Square().MeanKeep(-1).AddScalar(n.eps).Rsqrt())
	if weight != nil {
		y = y.Mul(weight)
	}
	if bias != nil {
		y = y.Add(bias)
	}
	return y
}
