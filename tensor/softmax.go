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
	axis, input, dtype := t.axis(dim), t.DType(), t.narrowedType()
	kept := dtype
	if form == prim.LogProbabilities && records(t) {
		kept = dtype.computed() // rounded logarithms are too coarse to find the probabilities from
	}
	y := softmaxValues(form, kept, t.Detach(), axis)
	return y.finishWith(op, attributes{ints("dim", axis)}, wrt(t, func(g *Tensor, s saved) *Tensor {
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
		return x.To(dtype).Clone()
	}
	in, peak := dtype.computed(), x.AmaxKeep(axis)
	if form == prim.LogProbabilities {
		f := x.fold([]int{axis})
		sum := shiftedExp.folded(prim.Sum, in, f, f.kept, x, peak)
		sum = shiftedExp.finish(sum, from(x), from(peak))
		return logProbability.values(dtype, in, x, peak, sum.Log())
	}
	powers := shiftedExp.finish(shiftedExp.values(in, in, x, peak), from(x), from(peak))
	return probability.values(dtype, in, powers, powers.SumKeep(axis))
}

var (
	probability    = define("Softmax", 2, term.Div)
	logProbability = define("LogSoftmax", 3, func(x, peak, logSum term) term {
		return x.Sub(peak).Sub(logSum)
	})
	probabilityGradient = define("SoftmaxGrad", 3, func(g, y, mean term) term {
		return g.Sub(mean).Mul(y)
	})
	logProbabilityGradient = define("LogSoftmaxGrad", 3, func(g, y, sum term) term {
		return g.Sub(y.Exp().Mul(sum))
	})
	products = define("Mul", 2, term.Mul)
)

func softmaxGradient(form prim.SoftmaxForm, input DType, g, y *Tensor, axis int) *Tensor {
	if kernel, ok := softmaxKernels(y, axis); ok && !records(g, y) {
		dx := result(gradientType(input, g), y.layout().RowMajor(), g, y)
		kernel.SoftmaxGrad(form, dx.operand(), g.contiguousOperand(), y.operand())
		return dx.finishWith("SoftmaxGrad", attributes{ints("form", int(form))}, from(g), from(y))
	}
	f, in := y.fold([]int{axis}), y.DType().computed()
	if form == prim.LogProbabilities {
		sum := g.reduceIn(in, prim.Sum, f, f.kept).finishSum(g, f)
		return logProbabilityGradient.rule(g, saved{y, sum})
	}
	mean := products.folded(prim.Sum, in, f, f.kept, g, y).finishWith("SumOfProducts",
		attributes{ints("dim", axis)},
		wrt(g, timesSaved, y), wrt(y, timesSaved, g))
	return probabilityGradient.rule(g, saved{y, mean})
}
