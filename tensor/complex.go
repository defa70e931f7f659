package tensor

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// As in PyTorch, the gradient of a complex z = x + iy is ∂L/∂x + i·∂L/∂y, so a step against it
// lowers L. The rule for a function f is then g·conj(f′(z)).

func (t *Tensor) isComplex() bool { return t.DType().IsComplex() }

// needReal is for an op that would otherwise take a complex t for something else.
func (t *Tensor) needReal() {
	if t.isComplex() {
		t.failf("is not defined for %v; take Real, Imag or Abs first", t.DType())
	}
}

// realFor returns what stands for t in a conversion to the real dtype. Only Bool loses nothing
// that was wanted. So an op that knows no complex numbers is refused here, at the latest.
func (t *Tensor) realFor(dtype DType) *Tensor {
	if dtype != Bool {
		t.needReal()
	}
	return t.NeScalar(0)
}

func needParts(a, b *Tensor) {
	if a.DType() != b.DType() || a.DType() != Float32 && a.DType() != Float64 {
		failf([]*Tensor{a, b}, "needs two float32 or two float64 tensors; convert with To")
	}
}

// Complex returns re + i·im. Both are float32 or both float64, and they broadcast.
func Complex(re, im *Tensor) *Tensor {
	needParts(re, im)
	out := result(promote(re.DType(), Complex64), resultLayout(re, im), re, im)
	x, y := re.operandAs(re.DType(), out.shape()), im.operandAs(im.DType(), out.shape())
	if kernel, ok := out.backend().(prim.PairingKernels); ok {
		kernel.Pair(out.operand(), x, y)
	} else {
		out.backend().Copy(out.operand().Part(0), x)
		out.backend().Copy(out.operand().Part(1), y)
	}
	return out.finish("Complex",
		wrt(re, func(g *Tensor, _ saved) *Tensor { return g.Real() }),
		wrt(im, func(g *Tensor, _ saved) *Tensor { return g.Imag() }))
}

// Polar returns the complex numbers with the magnitudes abs and the angles in radians. Both are
// float32 or both float64, and they broadcast.
func Polar(abs, angle *Tensor) *Tensor {
	needParts(abs, angle)
	return Complex(abs.Mul(angle.Cos()), abs.Mul(angle.Sin()))
}

// ViewAsReal returns a view [..., 2] of the real and imaginary parts of the complex t.
func (t *Tensor) ViewAsReal() *Tensor {
	if !t.isComplex() {
		t.failf("needs a complex tensor")
	}
	pairs := t.layout().Pairs()
	checkShape(pairs.Shape)
	return t.viewAs(t.DType().real(), pairs).finish("ViewAsReal",
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.asComplex() }))
}

// ViewAsComplex returns a view of the float32 or float64 t [..., 2] as complex numbers [...]. The
// two parts must be neighbours in memory, at an even offset.
func (t *Tensor) ViewAsComplex() *Tensor {
	if t.DType() != Float32 && t.DType() != Float64 || t.Rank() == 0 || t.Size(-1) != 2 {
		t.failf("needs a float32 or float64 tensor [..., 2]")
	}
	layout := t.layout().Unpaired()
	if layout == nil {
		t.failf("strides %v from offset %d allow no complex view; Clone the tensor first",
			t.Strides(), t.StorageOffset())
	}
	return t.viewAs(promote(t.DType(), Complex64), layout).finish("ViewAsComplex",
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.ViewAsReal() }))
}

// asComplex is ViewAsComplex that copies if it must.
func (t *Tensor) asComplex() *Tensor {
	if t.layout().Unpaired() == nil {
		t = t.Clone()
	}
	return t.ViewAsComplex()
}

func (t *Tensor) viewAs(dtype DType, l *prim.Layout) *Tensor {
	return (*Tensor)(core.Retyped(t.newView(l).core(), dtype.prim()))
}

// Real returns a view of the real parts of a complex t, and any other t itself.
func (t *Tensor) Real() *Tensor {
	if !t.isComplex() {
		return t
	}
	return t.ViewAsReal().Select(-1, 0)
}

// Imag returns a view of the imaginary parts of the complex t.
func (t *Tensor) Imag() *Tensor { return t.ViewAsReal().Select(-1, 1) }

// parts returns the real and imaginary parts of the complex t, without its history.
func (t *Tensor) parts() (re, im *Tensor) {
	pairs := t.Detach().ViewAsReal()
	return pairs.Select(-1, 0), pairs.Select(-1, 1)
}

// Conj returns a copy of a complex t with the imaginary parts negated, and any other t itself.
func (t *Tensor) Conj() *Tensor {
	if !t.isComplex() {
		return t
	}
	out := result(t.DType(), t.layout().Packed(), t)
	pairs, signs := t.operand().Pairs(), uploaded([]float64{1, -1}, []int{2}, t)
	t.backend().Binary(prim.Mul, out.operand().Pairs(), pairs,
		signs.operandAs(t.DType().real(), pairs.Shape))
	return out.finish("Conj", wrt(t, func(g *Tensor, _ saved) *Tensor { return g.Conj() }))
}

// Angle returns the angles of complex numbers, from -π to π. A real number has π if it is
// negative, and else 0.
func (t *Tensor) Angle() *Tensor {
	if t.isComplex() {
		return t.Imag().Atan2(t.Real())
	}
	x := t.To(t.DType().orFloat()).Detach()
	// Adding 0 turns -0 into 0.
	return x.ZerosLike().Atan2(x.AddScalar(0)).finish("Angle", wrt(t, nothing))
}
