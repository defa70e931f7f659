package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// shortcuts has a routine for a formula of the tensors a and b. One of a single tensor gets it twice.
type shortcuts[T simd.Float] [prim.ShortcutCount]func(dst, a, b []T, numbers prim.FormulaNumbers)

func newShortcuts[T simd.Float]() shortcuts[T] {
	leaky := func(dst, g, x []T, n prim.FormulaNumbers) { simd.Leaky(dst, g, x, T(n[0])) }
	return shortcuts[T]{
		prim.LeakyReLU: leaky, prim.LeakyReLUGrad: leaky,
		prim.ClampGrad: func(dst, g, x []T, n prim.FormulaNumbers) {
			simd.Between(dst, g, x, T(n[0]), T(n[1]))
		},
		prim.HardswishGrad: func(dst, g, x []T, _ prim.FormulaNumbers) {
			simd.HardswishBackward(dst, g, x)
		},
		prim.Lerp: func(dst, a, b []T, n prim.FormulaNumbers) { simd.Lerp(dst, a, b, T(n[0])) },
		prim.NaNToExtremes: func(dst, x, _ []T, n prim.FormulaNumbers) {
			simd.ClampOr(dst, x, T(n[0]), T(n[2]), T(n[1]))
		},
		prim.HuberLoss: func(dst, x, y []T, n prim.FormulaNumbers) {
			simd.Huber(dst, x, y, T(n[0]), T(n[1]))
		},
	}
}

// takeShortcut is evaluate for a formula that has a routine.
func (l *floatLoops[T]) takeShortcut(call *prim.FormulaCall, result prim.DType, n int, p runs) {
	scratch := parallel.Borrow(2 * stageLength)
	piece := stageLength * 4 / call.In.Size()
	for done := 0; done < n; done += piece {
		n, dst := min(piece, n-done), unsafe.Add(p[0], done*result.Size())
		operand := func(i int) []T {
			dtype, stage := call.Tensors[i].DType, pointer(scratch.Data[i*stageLength:])
			values := unsafe.Add(p[1+i], done*dtype.Size())
			if dtype == call.In {
				return slice[T](values, n)
			}
			convert(n, call.In, stage, dtype, values)
			return slice[T](stage, n)
		}
		a := operand(0)
		b, out := a, dst
		if call.Tensors[1].Present() {
			b = operand(1)
		}
		if result != call.In {
			out = pointer(scratch.Data)
		}
		l.shortcuts[call.Shortcut](slice[T](out, n), a, b, call.Numbers)
		if result != call.In {
			convert(n, result, dst, call.In, out)
		}
	}
	scratch.Return()
}
