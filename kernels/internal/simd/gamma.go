package simd

import "math"

// Lgamma sets dst = ln |Γ(x)|.
func Lgamma[T Float](dst, x []T) {
	if Is32[T]() {
		inFloat64(dst, x, roughLgammaOrNaN, lgamma)
	} else {
		apply(dst, x, lgamma)
	}
}

// Polygamma sets dst to the derivative of ln Γ at x whose order is one more than the whole n.
func Polygamma[T Float](dst, x, n []T) {
	switch least, most := Min(n[:len(dst)]), Max(n[:len(dst)]); {
	case least == 0 && most == 0:
		inFloat64(dst, x, digammaOrNaN, digamma)
	case least == 1 && most == 1:
		inFloat64(dst, x, trigammaOrNaN, trigamma)
	default:
		zip(dst, x, n, polygamma)
	}
}

// inFloat64 is complete1 for a routine that only float64 has.
func inFloat64[T Float](dst, x []T, routine func(dst, x []float64), f func(x float64) float64) {
	if !Is32[T]() {
		complete1(Retype[float64](dst), Retype[float64](x), routine, f)
		return
	}
	wide := make([]float64, min(len(dst), 512))
	for done := 0; done < len(dst); done += len(wide) {
		wide = wide[:min(len(wide), len(dst)-done)]
		ToFloat64(wide, Retype[float32](x[done:]))
		complete1(wide, wide, routine, f)
		FromFloat64(Retype[float32](dst[done:][:len(wide)]), wide)
	}
}

func roughLgammaOrNaNGo(dst, x []float64) { apply(dst, x, lgamma) }
func digammaOrNaNGo(dst, x []float64)     { apply(dst, x, digamma) }
func trigammaOrNaNGo(dst, x []float64)    { apply(dst, x, trigamma) }

func lgamma(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Inf(1)
	}
	y, _ := math.Lgamma(x)
	return y
}

func trigamma(x float64) float64 { return hurwitzZeta(2, x) }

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
	for k, step := len(bernoulli), 1/(x*x); k > 0; k-- {
		series = (series + bernoulli[k-1]/float64(2*k)) * step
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
