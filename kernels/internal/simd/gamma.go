package simd

import "math"

// Lgamma sets dst = ln |Γ(x)|.
func Lgamma[T Float](dst, x []T) {
	apply(dst, x, func(x float64) float64 {
		y, _ := math.Lgamma(x)
		if math.IsInf(x, 0) {
			return math.Inf(1)
		}
		return y
	})
}

// Polygamma sets dst to the derivative of ln Γ at x whose order is one more than the whole n.
func Polygamma[T Float](dst, x, n []T) { zip(dst, x, n, polygamma) }

func polygamma(x, n float64) float64 {
	switch {
	case n == 0:
		return digamma(x)
	case !(n > 0) || n != math.Floor(n):
		return math.NaN()
	}
	order := int(min(n, 200))
	return float64(order%2*2-1) * math.Gamma(float64(order+1)) * hurwitzZeta(order+1, x)
}

// bernoulli has B₂, B₄, … for the series that hold for a large x.
var bernoulli = [...]float64{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6}

func digamma(x float64) float64 {
	switch {
	case x == 0:
		return -1 / x
	case x < 0 && x == math.Floor(x):
		return math.NaN()
	case x < 0:
		return digamma(1-x) - math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
	}
	var below, series float64
	for ; x < 10; x++ {
		below += 1 / x
	}
	for k := len(bernoulli); k > 0; k-- {
		series = (series + bernoulli[k-1]/float64(2*k)) / (x * x)
	}
	return math.Log(x) - 0.5/x - series - below
}

// hurwitzZeta is the sum of (x + k)⁻ˢ over k = 0, 1, 2, …, for s > 1.
func hurwitzZeta(s int, x float64) float64 {
	switch {
	case x <= 0 && x == math.Floor(x):
		return math.Inf(1)
	case x < 0: // the negative terms are a difference of two such sums
		fraction := x - math.Floor(x)
		negative := hurwitzZeta(s, math.Ceil(x)-x) - hurwitzZeta(s, 1-x)
		return hurwitzZeta(s, fraction) + float64(1-s%2*2)*negative
	case math.IsInf(x, 1):
		return 0
	}
	var sum float64
	order := float64(s)
	for ; x < 10+2*order; x++ {
		sum += inversePower(x, s)
	}
	rest, term := 1/(order-1)+0.5/x, order/(2*x*x)
	for i, b := range bernoulli {
		k := float64(2*i + 2)
		rest += b * term
		term *= (order + k - 1) * (order + k) / ((k + 1) * (k + 2) * x * x)
	}
	return sum + rest*inversePower(x, s-1)
}

func inversePower(x float64, n int) float64 {
	power, inverse := 1.0, 1/x
	for range n {
		power *= inverse
	}
	return power
}
