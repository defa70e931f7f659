package tensor

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// A multiplier is how exactly an op multiplies matrices. Its derivatives of all orders keep it,
// whatever mode their pass runs in.
type multiplier struct{ tf32 bool }

var exactly multiplier

// multiplierOf returns the one that the mode of an op on inputs asks for.
func multiplierOf(inputs ...*Tensor) multiplier {
	_, offered := inputs[0].backend().(kernels.TF32Backend)
	return multiplier{tf32: offered && meet(inputs...).AllowsTF32()}
}

// backend returns whose kernels multiply on the device of t.
func (m multiplier) backend(t *Tensor) kernels.Backend {
	if m.tf32 {
		return t.backend().(kernels.TF32Backend).WithTF32()
	}
	return t.backend()
}

// lower converts the operands of a matrix product to the dtype that mixed
// precision asks for, if any, and checks that they then share a floating-point
// dtype. Operands after the first may point to nil.
func lower(operands ...**Tensor) {
	var room [4]*Tensor
	given := room[:0]
	for _, t := range operands {
		given = append(given, *t)
	}
	mode := meet(given...)
	if dtype, mixed := mode.Precision(); mixed {
		convertAll(operands, DType(dtype), mode)
	}
	for _, t := range operands {
		if *t != nil && (!(*t).DType().IsFloat() || (*t).DType() != (*operands[0]).DType()) {
			failf(given, "the operands need one floating-point dtype; "+
				"convert with To, or a model with module.To")
		}
	}
}

// convertAll gives dtype and mode to the operands that mixed precision converts: in one launch,
// on a device that counts those.
func convertAll(operands []**Tensor, dtype DType, mode *core.Mode) {
	lists, hasLists := fused[prim.ListKernels](*operands[0])
	var sources, results []*Tensor
	var src, dst []prim.View
	for _, t := range operands {
		if *t == nil || (*t).DType() == dtype || (*t).DType() != Float32 && !(*t).DType().isHalf() {
			continue
		}
		source := (*Tensor)((*t).core().Alias(mode))
		if !hasLists || source.isEncoded() || !source.layout().IsPacked() {
			*t = source.To(dtype)
			continue
		}
		*t = result(dtype, source.layout().Packed(), source)
		sources, results = append(sources, source), append(results, *t)
		src, dst = append(src, source.operand()), append(dst, (*t).operand())
	}
	if len(dst) > 0 {
		lists.CopyAll(dst, src)
	}
	for i, out := range results {
		out.finish("To", wrt(sources[i], passOn))
	}
}

func (t *Tensor) mixesPrecisions() bool {
	_, mixes := t.backend().(prim.PrecisionMixer)
	return mixes
}

// keepGradientWide is for an operand that lower made of source for one op alone. If the source
// is float32, so is the gradient that the op may give, which spares a rounding and a conversion.
func (t *Tensor) keepGradientWide(source *Tensor) {
	if t != source && t.RequiresGrad() && t.mixesPrecisions() && source.DType() == Float32 {
		t.core().History().DType = prim.Float32
	}
}

// takesWideGradient reports whether the 16-bit t, which may be nil, is best given a gradient
// in float32 by a kernel that reads 16 bits.
func (t *Tensor) takesWideGradient() bool {
	return t.RequiresGrad() && t.DType() == BFloat16 && t.core().History().DType == prim.Float32
}

// wideRowSums is the derivative with respect to a bias that takes a wide gradient.
func wideRowSums(g *Tensor, _ saved) *Tensor {
	if records(g) {
		return g
	}
	sums := result(Float32, prim.RowMajor(g.Size(-1)), g)
	rows := g.rows().operand()
	g.backend().Reduce(prim.Sum, sums.operand().With(prim.RowMajor(1, g.Size(-1))), rows)
	return sums
}
