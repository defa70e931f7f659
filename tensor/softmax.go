package tensor

import "github.com/strut/strut/internal/prim"

// Softmax returns eᵗ divided by its sum along dim, without overflow.
func (t *Tensor) Softmax(dim int) *Tensor { return t.softmax("Softmax", prim.Probabilities, dim) }

// LogSoftmax returns the logarithm of Softmax, precisely even where that is tiny.
func (t *Tensor) LogSoftmax(dim int) *Tensor {
	return t.softmax("LogSoftmax", prim.LogProbabilities, dim)
}

func (t *Tensor) softmax(op string, form prim.SoftmaxForm, dim int) *Tensor {
	t.needFloat()
	axis, dtype := t.axis(dim), t.narrowedType()
	_, fuses := softmaxKernels(t, axis)
	// Rounded logarithms are too coarse to find the probabilities from.
	rounds := dtype.isHalf() && (!fuses || form == prim.LogProbabilities && records(t))
	x, kept := t, dtype
	if rounds {
		kept = Float32
	}
	if !fuses {
		x = t.wide()
	}
	y, input := softmaxValues(form, kept, x.Detach(), axis), x.DType()
	return y.finishWith(op, attributes{ints("dim", axis)}, wrt(x, func(g *Tensor, s saved) *Tensor {
		return softmaxGradient(form, input, g, s[0], axis)
	}, y)).To(dtype)
}

// softmaxKernels returns the fused kernels if they cover axis of t.
func softmaxKernels(t *Tensor, axis int) (prim.SoftmaxKernels, bool) {
	kernel, ok := fused[prim.SoftmaxKernels](t)
	return kernel, ok && axis == t.Rank()-1 && t.Numel() > 0
}

func softmaxValues(form prim.SoftmaxForm, dtype DType, x *Tensor, axis int) *Tensor {
	if kernel, ok := softmaxKernels(x, axis); ok {
		y := result(dtype, x.layout().RowMajor(), x)
		kernel.Softmax(form, y.operand(), x.contiguousOperand())
		return y
	}
	if x.Numel() == 0 {
		return x.Clone()
	}
	shifted := x.Sub(x.AmaxKeep(axis))
	powers := shifted.Exp()
	if form == prim.LogProbabilities {
		return shifted.Sub(powers.SumKeep(axis).Log())
	}
	return powers.Div(powers.SumKeep(axis))
}

func softmaxGradient(form prim.SoftmaxForm, input DType, g, y *Tensor, axis int) *Tensor {
	if kernel, ok := softmaxKernels(y, axis); ok && !records(g, y) {
		dx := result(gradientType(input, g), y.layout().RowMajor(), g, y)
		kernel.SoftmaxGrad(form, dx.operand(), g.contiguousOperand(), y.operand())
		return dx.finishWith("SoftmaxGrad", attributes{ints("form", int(form))}, from(g), from(y))
	}
	g, y = g.wide(), y.wide()
	if form == prim.LogProbabilities {
		return g.Sub(y.Exp().Mul(g.SumKeep(axis)))
	}
	return g.Sub(g.Mul(y).SumKeep(axis)).Mul(y)
}
