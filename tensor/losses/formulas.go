package losses

import (
	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/prim"
)

type term = formula.Term

// wherePositive is the derivative of a ReLU of x.
func wherePositive(g, x term) term {
	return x.Le(formula.Constant(0)).Choose(formula.Constant(0), g)
}

var (
	// excess is max(0, a - b).
	excess = formula.Pair{
		Name: "Excess", OfDifference: true,
		Value:     formula.New(2, func(a, b term) term { return a.Sub(b).Map(prim.ReLU) }),
		ForFirst:  formula.New(3, func(g, a, b term) term { return wherePositive(g, a.Sub(b)) }),
		ForSecond: formula.New(3, func(g, b, a term) term { return wherePositive(g, a.Sub(b)).Neg() }),
	}
	// signedHinge is max(0, margin - gap·sign).
	signedHinge = formula.Pair{
		Name: "SignedHinge",
		Value: formula.New(2, func(gap, sign, margin term) term {
			return margin.Sub(gap.Mul(sign)).Map(prim.ReLU)
		}),
		ForFirst: hingeGradient, ForSecond: hingeGradient,
	}
	hingeGradient = formula.New(3, func(g, own, other, margin term) term {
		zero := formula.Constant(0)
		return own.Mul(other).Lt(margin).Choose(g.Neg(), zero).Mul(other)
	})
	products = formula.Pair{
		Name: "Products", Value: formula.New(2, term.Mul), ForFirst: timesOther, ForSecond: timesOther,
	}
	timesOther = formula.New(3, func(g, _, other term) term { return g.Mul(other) })
	// squares takes one tensor twice.
	squares = formula.Pair{
		Name: "Squares", Value: formula.New(1, term.Square),
		ForFirst: formula.New(2, func(g, x term) term { return g.Mul(x).MulScalar(2) }),
	}
)
