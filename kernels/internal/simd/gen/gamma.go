package main

import "math"

// These move x up by ten, where Stirling's series holds, and then take the ten steps back.

func init() {
	positive := func(name, value string, f func(x Vec) Vec) routine {
		r := function(name+"OrNaN(dst, x []float64)", value+", or NaN unless 10⁻³⁰ < x < 10¹⁴",
			func(o operands) Vec {
				x := o.get("x")
				y := choose(is(x, lt, num(1e14)), f(x), notANumber())
				return choose(is(x, gt, num(1e-30)), y, notANumber())
			})
		r.double = true
		return r
	}
	generate("simd/gamma",
		positive("roughLgamma", "ln Γ(x) to the precision of float32", roughLgamma),
		positive("digamma", "ψ(x)", digamma),
		positive("trigamma", "ψ′(x)", trigamma),
	)
}

const gammaSteps = 10

// stirling is Σ B₂ₖ·weight(2k)·x⁻²ᵏ.
func stirling(inverse Vec, weight func(n float64) float64) Vec {
	coefficients := []float64{
		0, 1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510,
	}
	for k := 1; k < len(coefficients); k++ {
		coefficients[k] *= weight(float64(2 * k))
	}
	return polynomial(mul(inverse, inverse), coefficients...)
}

// reciprocals gives Σ 1 / f(x + k) over so many steps as a fraction, whose divisor is their product.
func reciprocals(x Vec, steps int, f func(Vec) Vec) (dividend, divisor Vec) {
	dividend, divisor = num(1), f(x)
	for k := 1; k < steps; k++ {
		factor := f(add(x, num(k)))
		dividend, divisor = fma(dividend, factor, divisor), mul(divisor, factor)
	}
	return dividend, divisor
}

// roughLgamma gives NaN near the zeros at 1 and 2 too, where too many digits cancel.
func roughLgamma(x Vec) Vec {
	_, product := reciprocals(x, gammaSteps, same)
	y := add(x, num(gammaSteps))
	series := stirling(div(num(1), y), func(n float64) float64 { return 1 / (n * (n - 1)) })
	rest := fma(sub(series, num(1)), y, num(math.Log(2*math.Pi)/2))
	value := sub(fma(sub(y, num(0.5)), log(y), rest), log(product))
	return choose(is(abs(value), gt, num(1e-5)), value, notANumber())
}

func digamma(x Vec) Vec {
	y := add(x, num(gammaSteps))
	inverse := div(num(1), y)
	series := fma(inverse, num(0.5), stirling(inverse, func(n float64) float64 { return 1 / n }))
	later := div(reciprocals(add(x, num(1)), gammaSteps-1, same))
	return sub(sub(sub(log(y), series), later), div(num(1), x))
}

func trigamma(x Vec) Vec {
	inverse := div(num(1), add(x, num(gammaSteps)))
	series := fma(inverse, num(0.5), stirling(inverse, func(float64) float64 { return 1 }))
	later := div(reciprocals(add(x, num(1)), gammaSteps-1, func(v Vec) Vec { return mul(v, v) }))
	return add(add(fma(series, inverse, inverse), later), div(num(1), mul(x, x)))
}
