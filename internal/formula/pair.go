package formula

import "github.com/strut/strut/internal/prim"

// A Pair is a differentiable function of two tensors, for the packages below tensor.
type Pair struct {
	Name  string
	Value *prim.Formula
	// Each gradient is a function of g, its own operand and the other one. An operand without one
	// gets none. In a sum, it must read an operand, to get the terms' shape.
	ForFirst, ForSecond *prim.Formula
	// OfDifference says that the function reads only a - b. A sum then finds both gradients from
	// ForFirst.
	OfDifference bool
	Numbers      prim.FormulaNumbers
}

// With returns p for other numbers.
func (p Pair) With(numbers ...float64) Pair {
	copy(p.Numbers[:], numbers)
	return p
}

// Difference is a - b plus a number.
var Difference = Pair{
	Name:      "Difference",
	Value:     New(2, func(a, b, shift Term) Term { return a.Sub(b).Add(shift) }),
	ForFirst:  New(1, func(g Term) Term { return g }),
	ForSecond: New(1, func(g Term) Term { return g.Neg() }),
}
