package tensor

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// A write is an in-place op under way.
type write struct {
	core.Write
	target *Tensor
}

// beginWrite checks that t may be changed from sources, and replaces each source
// that the write would disturb, or make unfit for backward, by a copy.
func (t *Tensor) beginWrite(sources ...**Tensor) write {
	var room [3]*core.Tensor
	operands := append(room[:0], t.present())
	for _, source := range sources {
		operands = append(operands, (*source).present())
	}
	w := write{core.BeginWrite(operands...), t}
	for _, source := range sources {
		u := *source
		if u.core().Storage() == t.core().Storage() &&
			(w.Records || u.DType() != t.DType() || intersect(t.layout(), u.layout())) {
			*source = u.MarkedLike(t).Clone()
		}
	}
	return w
}

func intersect(a, b *prim.Layout) bool {
	return a.Offset < b.Offset+b.Span() && b.Offset < a.Offset+a.Span()
}

// before returns a copy of the target as it is, if the gradient of u will read it.
func (w write) before(u *Tensor) *Tensor {
	if w.Records && u.RequiresGrad() {
		return w.target.MarkedLike(u).Clone()
	}
	return nil
}

// finish is the exit of an op in place. As the input of a partial the target means its old
// value, and as a saved tensor its new one.
func (w write) finish(op string, inputs ...core.Partial) *Tensor {
	return w.finishWith(op, nil, inputs...)
}

func (w write) finishWith(op string, a attributes, inputs ...core.Partial) *Tensor {
	w.Finish(op, a, inputs...)
	return w.target
}

// needFits refuses a source that does not broadcast to t.
func (t *Tensor) needFits(source *Tensor) {
	if !broadcastsTo(source.shape(), t.shape()) {
		failf([]*Tensor{t, source},
			"the second shape does not broadcast to the first, which is changed in place")
	}
}

// needHolds refuses a result of a higher category than t's dtype.
func (t *Tensor) needHolds(dtype DType) {
	if dtype.category() > t.DType().category() {
		t.failf("the result is %v, which cannot be stored in place", dtype)
	}
}

// needHoldsValues refuses integer results that would wrap around in t.
func (t *Tensor) needHoldsValues(results *Tensor) {
	if !t.DType().isDifferentiable() {
		results.needWithin(t.DType().limits(), t.DType())
	}
}

func (w write) binary(op prim.BinaryOp, u *Tensor) {
	t := w.target
	t.needFits(u)
	if dtype := resultType(t, u); dtype.IsComplex() {
		t.needHolds(dtype)
		t.backend().Copy(t.operand(), binary(op, t, u).operand())
		return
	}
	kernel, in, _ := binaryKernel(op, resultType(t, u), t, u)
	t.needHolds(in)
	if in != t.DType() || roundsAnOperand(in, t, u) {
		values := binary(op, t, u)
		t.needHoldsValues(values)
		t.backend().Copy(t.operand(), values.operand())
		return
	}
	t.backend().Binary(kernel, t.operand(), t.operand(), u.operandAs(in, t.shape()))
}

func (t *Tensor) scalarInPlace(name string, op prim.BinaryOp, v float64, r rule) *Tensor {
	w := t.beginWrite()
	if t.isComplex() {
		t.backend().Copy(t.operand(), complexScalar(op, t, v).operand())
		return w.finishWith(name, attributes{numbers("value", v)}, wrt(t, r))
	}
	op, in, _ := binaryKernel(op, scalarType(t.DType(), v), t)
	if t.needHolds(in); !in.IsFloat() {
		t.needNoOverflow(op, v, t.DType())
	}
	t.backend().BinaryScalar(op, t.operand(), t.operand(), prim.Number(v))
	return w.finishWith(name, attributes{numbers("value", v)}, wrt(t, r))
}

// mapInPlace is mapFromOutput in place.
func (t *Tensor) mapInPlace(name string, op prim.UnaryOp, r rule) *Tensor {
	w := t.beginWrite()
	t.needHolds(unaryType(op, t))
	t.backend().Unary(op, t.operand(), t.operand())
	return w.finish(name, wrt(t, r, t))
}

// CopyFrom sets t to source, broadcast, converted and moved as needed.
func (t *Tensor) CopyFrom(source *Tensor) *Tensor {
	t.needFits(source)
	source = source.ToDevice(t.Device())
	if source.isComplex() && !t.isComplex() {
		source = source.realFor(t.DType())
	}
	w := t.beginWrite(&source)
	values := source.operandAs(source.DType(), t.shape())
	t.core().Overwriting()
	t.backend().Copy(t.operand(), values)
	return w.finish("CopyFrom", wrt(t, nothing), wrt(source, t.summing(source, passOn)))
}

// Fill sets every element to value.
func (t *Tensor) Fill(value float64) *Tensor {
	w := t.beginWrite()
	number := t.DType().scalar(value)
	t.core().Filling()
	t.backend().Fill(t.operand(), number)
	return w.finishWith("Fill", attributes{numbers("value", value)}, wrt(t, nothing))
}

// Zero sets every element to zero.
func (t *Tensor) Zero() *Tensor { return t.Fill(0) }

// AddInPlace sets t to t + u.
func (t *Tensor) AddInPlace(u *Tensor) *Tensor {
	w := t.beginWrite(&u)
	w.binary(prim.Add, u)
	return w.finish("AddInPlace", wrt(t, passOn), wrt(u, t.summing(u, passOn)))
}

// SubInPlace sets t to t - u.
func (t *Tensor) SubInPlace(u *Tensor) *Tensor {
	w := t.beginWrite(&u)
	w.binary(prim.Sub, u)
	return w.finish("SubInPlace", wrt(t, passOn), wrt(u, t.summing(u, negated)))
}

// MulInPlace sets t to t · u.
func (t *Tensor) MulInPlace(u *Tensor) *Tensor {
	w := t.beginWrite(&u)
	old := w.before(u)
	w.binary(prim.Mul, u)
	return w.finish("MulInPlace", wrt(t, timesSaved, u), wrt(u, t.summing(u, timesSaved), old))
}

// DivInPlace sets t to t / u.
func (t *Tensor) DivInPlace(u *Tensor) *Tensor {
	w := t.beginWrite(&u)
	old := w.before(u)
	w.binary(prim.Div, u)
	return w.finish("DivInPlace", wrt(t, overSaved, u), wrt(u, divisorRule, u, old))
}

// AddScalarInPlace sets t to t + v.
func (t *Tensor) AddScalarInPlace(v float64) *Tensor {
	return t.scalarInPlace("AddScalarInPlace", prim.Add, v, passOn)
}

// SubScalarInPlace sets t to t - v.
func (t *Tensor) SubScalarInPlace(v float64) *Tensor {
	return t.scalarInPlace("SubScalarInPlace", prim.Sub, v, passOn)
}

// MulScalarInPlace sets t to t · v.
func (t *Tensor) MulScalarInPlace(v float64) *Tensor {
	return t.scalarInPlace("MulScalarInPlace", prim.Mul, v, times(v))
}

// DivScalarInPlace sets t to t / v.
func (t *Tensor) DivScalarInPlace(v float64) *Tensor {
	return t.scalarInPlace("DivScalarInPlace", prim.Div, v, over(v))
}

// ReLUInPlace sets t to ReLU(t).
func (t *Tensor) ReLUInPlace() *Tensor { return t.mapInPlace("ReLUInPlace", prim.ReLU, reluRule) }

// TanhInPlace sets t to Tanh(t).
func (t *Tensor) TanhInPlace() *Tensor { return t.mapInPlace("TanhInPlace", prim.Tanh, tanhRule) }

// SigmoidInPlace sets t to Sigmoid(t).
func (t *Tensor) SigmoidInPlace() *Tensor {
	return t.mapInPlace("SigmoidInPlace", prim.Sigmoid, sigmoidRule)
}

// ExpInPlace sets t to Exp(t).
func (t *Tensor) ExpInPlace() *Tensor { return t.mapInPlace("ExpInPlace", prim.Exp, timesSaved) }

// ClampInPlace limits each element of t to [low, high]; either may be infinite.
func (t *Tensor) ClampInPlace(low, high float64) *Tensor {
	old := t
	kernel, fuses := t.backend().(prim.FormulaKernels)
	if w := t.beginWrite(); w.Records {
		old = w.before(t)
	} else if fuses && t.DType().IsFloat() {
		call := clamp.with(low, high).call(t.DType().computed(), t.shape(), []*Tensor{t})
		kernel.Evaluate(t.operand(), call)
		return w.finishWith("ClampInPlace", attributes{numbers("bounds", low, high)}, from(t))
	}
	clamped := old.Clamp(low, high)
	t.needHolds(clamped.DType())
	t.needHoldsValues(clamped)
	return t.CopyFrom(clamped)
}

// MaskedFillInPlace sets t to value where the Bool mask holds.
func (t *Tensor) MaskedFillInPlace(mask *Tensor, value float64) *Tensor {
	t.needFits(mask)
	return t.CopyFrom(t.MaskedFill(mask, value))
}
