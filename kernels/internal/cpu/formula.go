package cpu

import (
	"math"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.FormulaKernels = Backend

// slotFloats is the size of a formula's buffers. The few that most have fit in the first-level cache.
const slotFloats = 1536

func (backend) Evaluate(dst prim.View, call prim.FormulaCall) {
	views, count := [maxOperands]prim.View{dst}, 1
	direct, p := dst.Numel <= costlyGrain && dst.Contiguous, runs{start(dst)}
	for _, v := range call.Tensors {
		if v.Present() {
			views[count], p[count], direct = v, start(v), direct && v.Contiguous
			count++
		}
	}
	if direct {
		evaluate(&call, dst.DType, dst.Numel, p)
		return
	}
	shared := call // so that a small call allocates nothing
	sweep(cheapGrain/2, func(n int, p runs) { evaluate(&shared, dst.DType, n, p) }, views[:count]...)
}

// evaluate runs a formula on n contiguous elements, whose results go to p[0].
func evaluate(call *prim.FormulaCall, result prim.DType, n int, p runs) {
	if call.In == prim.Float64 {
		float64Loops.evaluate(call, result, n, p)
	} else {
		float32Loops.evaluate(call, result, n, p)
	}
}

func (l *floatLoops[T]) evaluate(call *prim.FormulaCall, result prim.DType, n int, p runs) {
	if l.shortcuts[call.Shortcut] != nil {
		l.takeShortcut(call, result, n, p)
		return
	}
	scratch := parallel.Borrow(call.Slots * slotFloats)
	slot := func(t *prim.Term) unsafe.Pointer { return pointer(scratch.Data[t.Slot*slotFloats:]) }
	terms, piece := call.Terms, slotFloats*4/call.In.Size()
	var values [prim.MaxTerms]unsafe.Pointer
	for i := range terms {
		if t := &terms[i]; t.IsScalar() && t.Slot != prim.NoSlot {
			values[i] = slot(t)
			fill(slice[T](values[i], min(n, piece)), T(t.Scalar(&call.Numbers)))
		}
	}
	for done := 0; done < n; done += piece {
		n, dst := min(piece, n-done), unsafe.Add(p[0], done*result.Size())
		for i := range terms {
			switch t := &terms[i]; {
			case t.IsScalar():
			case t.Kind == prim.TensorTerm:
				dtype := call.Tensors[t.Index].DType
				values[i] = unsafe.Add(p[1+t.Index], done*dtype.Size())
				if dtype != call.In {
					convert(n, call.In, slot(t), dtype, values[i])
					values[i] = slot(t)
				}
			case i < len(terms)-1:
				values[i] = slot(t)
				l.compute(call, t, n, values[i], &values)
			case result == call.In:
				l.compute(call, t, n, dst, &values)
			default:
				l.compute(call, t, n, slot(t), &values)
				convert(n, result, dst, call.In, slot(t))
			}
		}
	}
	scratch.Return()
}

func (l *floatLoops[T]) compute(
	call *prim.FormulaCall, t *prim.Term, n int, dst unsafe.Pointer,
	values *[prim.MaxTerms]unsafe.Pointer,
) {
	arg := func(i int) []T { return slice[T](values[t.Args[i]], n) }
	number := func(i int) float64 { return call.Terms[t.Args[i]].Scalar(&call.Numbers) }
	switch t.Kind {
	case prim.BoundedTerm:
		if low, high := number(2), number(3); math.IsNaN(low) || math.IsNaN(high) {
			fill(slice[T](dst, n), T(math.NaN()))
		} else {
			simd.Bounded(slice[T](dst, n), arg(0), T(number(1)), T(low), T(high), T(number(4)))
		}
	case prim.UnaryTerm:
		l.unary(t.Unary, n, dst, values[t.Args[0]])
	case prim.BinaryTerm:
		if call.Terms[t.Args[1]].IsScalar() {
			l.binaryScalar(t.Binary, n, dst, values[t.Args[0]], prim.Scalar{Float: number(1)})
		} else {
			l.binary(t.Binary, n, dst, values[t.Args[0]], values[t.Args[1]])
		}
	case prim.ChoiceTerm:
		l.choices[t.Binary](slice[T](dst, n), arg(0), arg(1), arg(2), arg(3))
	default:
		panic(noKernel(t.Kind))
	}
}
