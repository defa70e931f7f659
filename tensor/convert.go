package tensor

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// copied returns t's elements in a new tensor, and records nothing.
func (t *Tensor) copied(dtype DType, layout *prim.Layout) *Tensor {
	if t.isComplex() && !dtype.IsComplex() {
		t = t.realFor(dtype)
	}
	out := result(dtype, layout, t)
	t.backend().Copy(out.operand(), t.operand())
	return out
}

// operandAs returns t as a kernel's operand of another dtype and shape.
func (t *Tensor) operandAs(dtype DType, shape []int) prim.View {
	if t.DType() != dtype {
		t = t.copied(dtype, t.layout().Packed())
	}
	return t.operand().With(t.layout().Broadcast(shape))
}

// Clone returns a contiguous copy, through which gradients flow.
func (t *Tensor) Clone() *Tensor {
	if t.isEncoded() {
		return t.copiedBlocks("Clone", t.Device(), t.DType())
	}
	return t.copied(t.DType(), t.layout().RowMajor()).finish("Clone", wrt(t, passOn))
}

// Contiguous returns t if it is contiguous, and else a Clone.
func (t *Tensor) Contiguous() *Tensor {
	if t.IsContiguous() {
		return t
	}
	return t.Clone()
}

// To returns t if it has the dtype, and else a converted copy. Floats round to
// nearest, and are cut toward zero to become integers. NaN and a float that Int32 or Int64 cannot
// hold give that dtype's least value, on every device. Narrower integers wrap around from Int64.
// A complex number becomes no real one: take Real or Abs.
func (t *Tensor) To(dtype DType) *Tensor {
	if t.DType() == dtype {
		return t
	}
	if t.isEncoded() && dtype.IsFloat() {
		return t.copiedBlocks("To", t.Device(), dtype)
	}
	return t.copied(dtype, t.layout().Packed()).finish("To", wrt(t, passOn))
}

// ToDevice returns t if it is on the device, and else a copy there, through
// which gradients flow.
func (t *Tensor) ToDevice(device Device) *Tensor {
	if t.Device() == device {
		return t
	}
	if t.isEncoded() {
		return t.copiedBlocks("ToDevice", device, t.DType())
	}
	f := t.Factory()
	f.Device = device
	out := f.empty(t.shape()...)
	switch {
	case device == CPU:
		t.download(t.DType(), out.hostBytes)
	case t.backend() == kernels.CPU && t.IsContiguous():
		out.backend().Upload(out.operand(), t.hostBytes())
	default:
		staged := make([]byte, t.Numel()*t.DType().Size())
		t.download(t.DType(), func() []byte { return staged })
		out.backend().Upload(out.operand(), staged)
	}
	return out.finish("ToDevice", wrt(t, passOn))
}

// wide returns a 16-bit t in float32, for a composed op that would lose too much
// by rounding after each of its steps. A nil t stays nil.
func (t *Tensor) wide() *Tensor {
	if t != nil && t.DType().isHalf() {
		return t.To(Float32)
	}
	return t
}

// narrowedLike returns t, computed from input.wide(), in input's dtype. Under
// mixed precision it stays float32, as norms and losses should.
func (t *Tensor) narrowedLike(input *Tensor) *Tensor {
	if _, mixed := t.core().Mode().Precision(); mixed {
		return t
	}
	return t.To(input.DType())
}

// narrowedType returns the dtype that narrowedLike(t) gives to a result of t and others.
func (t *Tensor) narrowedType(others ...*Tensor) DType {
	var room [4]*Tensor
	if _, mixed := meet(append(append(room[:0], t), others...)...).Precision(); mixed {
		return t.DType().computed()
	}
	return t.DType()
}

// contiguousOperand returns t, which may be nil, as a kernel's contiguous operand.
func (t *Tensor) contiguousOperand() prim.View {
	if t == nil || t.IsContiguous() {
		return t.operand()
	}
	return t.copied(t.DType(), t.layout().RowMajor()).operand()
}
