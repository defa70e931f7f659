package prim

import "slices"

// A complex element is its real part followed by its imaginary part. Back ends only fill, copy and
// move such elements. Package tensor computes with them by real kernels on the parts.

// IsComplex reports whether d is Complex64 or Complex128.
func (d DType) IsComplex() bool { return d.Is(Complexes) }

// Real returns the dtype of the parts of a complex d, and any other d as it is.
func (d DType) Real() DType {
	if d.IsComplex() {
		return d.Compute()
	}
	return d
}

// Pairs returns the layout of the parts of complex elements, with a last dimension of size 2.
func (l *Layout) Pairs() *Layout {
	part := l.part(0)
	return NewLayout(append(slices.Clip(l.Shape), 2), append(part.Strides, 1), part.Offset)
}

// Unpaired is the reverse of Pairs. It returns nil unless each pair lies where a complex element can.
func (l *Layout) Unpaired() *Layout {
	last := len(l.Shape) - 1
	if l.Numel == 0 {
		return RowMajor(l.Shape[:last]...)
	}
	aligned, strides := l.Strides[last] == 1 && l.Offset%2 == 0, make([]int, last)
	for d, size := range l.Shape[:last] {
		aligned, strides[d] = aligned && (size == 1 || l.Strides[d]%2 == 0), l.Strides[d]/2
	}
	if !aligned {
		return nil
	}
	return NewLayout(slices.Clip(l.Shape[:last]), strides, l.Offset/2)
}

func (l *Layout) part(which int) *Layout {
	strides := make([]int, len(l.Strides), len(l.Strides)+1)
	for d, stride := range l.Strides {
		strides[d] = 2 * stride
	}
	return NewLayout(l.Shape, strides, 2*l.Offset+which)
}

// Pairs returns a complex v as real numbers, with a last dimension of size 2, and any other v as it is.
func (v View) Pairs() View {
	if !v.DType.IsComplex() {
		return v
	}
	return View{v.Layout.Pairs(), v.Memory, v.DType.Real()}
}

// Part returns the real parts of the complex v for 0, and the imaginary parts for 1.
func (v View) Part(which int) View { return View{v.part(which), v.Memory, v.DType.Real()} }

// A RealCopier is what a back end does for real numbers.
type RealCopier interface {
	Copy(dst, src View)
	Fill(dst View, value Scalar)
}

// CopyComplex is a back end's Copy to a complex dst, from a src of any dtype.
func CopyComplex(backend RealCopier, dst, src View) {
	if src.DType.IsComplex() {
		backend.Copy(dst.Pairs(), src.Pairs())
		return
	}
	backend.Fill(dst.Pairs(), Scalar{})
	backend.Copy(dst.Part(0), src)
}

// FillComplex is a back end's Fill of a complex dst with a real number.
func FillComplex(backend RealCopier, dst View, value Scalar) {
	backend.Fill(dst.Pairs(), Scalar{})
	if value.Float != 0 {
		backend.Fill(dst.Part(0), value)
	}
}

// ComplexKernels take one pass where a composition over the parts takes many.
type ComplexKernels interface {
	// BinaryComplex is Binary with Mul or Div, for operands of one complex dtype.
	BinaryComplex(op BinaryOp, dst, a, b View)
}

// PairingKernels make complex numbers in one pass, where a copy of each part takes two.
type PairingKernels interface {
	// Pair sets dst = re + i·im. Both have the dtype of dst's parts.
	Pair(dst, re, im View)
}

// ConjugateKernels spare the derivative of a product a copy of its other factor.
type ConjugateKernels interface {
	// MulConjugate sets dst = a·conj(b), for operands of one complex dtype.
	MulConjugate(dst, a, b View)
}
