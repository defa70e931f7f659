package main

import "math"

// The polynomials here are minimax fits of relative error, with coefficients rounded to
// float32 one at a time.

func init() {
	generate("simd/transcendental",
		routine{signature: "Exp(dst, x []float32)", doc: "sets dst = eˣ.", body: map1(exp)},
		routine{
			signature: "Log(dst, x []float32)",
			doc:       "sets dst to the natural logarithm of x.", body: map1(log),
		},
		routine{
			signature: "Tanh(dst, x []float32)",
			doc:       "sets dst = tanh x. It may flush denormals.", flush: true, body: map1(tanh),
		},
		routine{
			signature: "Erf(dst, x []float32)",
			doc:       "sets dst = erf x. It may flush denormals.", flush: true, body: map1(erf),
		},
	)
}

// ln 2 in two parts, the first short enough that its product with an exponent is exact.
const (
	ln2High = 0.693359375
	ln2Low  = math.Ln2 - ln2High
)

// splitExp finds n and r with x = n·ln 2 + r, and gives eʳ - 1. The low bits of the word
// biased hold n + bias.
func splitExp(x Vec, bias float64) (expm1, biased Vec) {
	rounder := 1.5*(1<<23) + bias // floats this large have no fraction
	biased = fma(x, num(math.Log2E), num(rounder))
	n := sub(biased, num(rounder))
	r := fma(n, num(-ln2Low), fma(n, num(-ln2High), x))
	return fma(polynomial(r, 0.49999997, 0.16666546, 0.041667435, 0.008366272, 0.0013870696), mul(r, r), r), biased
}

// exp applies 2ⁿ in two halves, since the result may be denormal or 2ⁿ alone may overflow.
func exp(x Vec) Vec {
	expm1, biased := splitExp(atMost(atLeast(x, num(-104)), num(89)), 2*127)
	half := shiftRight(biased, 1)
	first := toExponent(half)
	return mul(fma(expm1, first, first), toExponent(subWords(biased, half)))
}

// expNormal is a quicker exp for x ≤ 88. Where the result is denormal it may give zero.
func expNormal(x Vec) Vec {
	expm1, biased := splitExp(atLeast(x, num(-88)), 127)
	scale := toExponent(biased)
	return mul(add(expm1, num(1)), scale)
}

func log(x Vec) Vec {
	const smallestNormal, sqrtHalf, one = 0x1p-126, 0x3f3504f3, 0x3f800000
	// Reading a denormal's bits as an integer multiplies it by 2¹⁴⁹.
	denormal := is(x, lt, num(smallestNormal))
	normal := choose(denormal, wordsToFloats(x), x)
	// x = 2ⁿ·(1 + f), with 1 + f between √½ and √2.
	shifted := addWords(normal, word(one-sqrtHalf))
	n := sub(wordsToFloats(shiftRight(shifted, 23)), choose(denormal, num(127+149), num(127)))
	f := sub(addWords(and(shifted, word(1<<23-1)), word(sqrtHalf)), num(1))
	series := polynomial(f, -0.5, 0.3333333, -0.2500082, 0.20001243,
		-0.1662341, 0.1420154, -0.1315955, 0.12762485, -0.076369405)
	y := fma(n, num(ln2High), add(f, fma(series, mul(f, f), mul(n, num(ln2Low)))))

	inf := math.Inf(1)
	y = choose(is(x, lt, num(inf)), y, x)
	y = choose(is(x, eq, num(0)), num(-inf), y)
	return choose(is(x, lt, num(0)), word(0x7fc00000), y)
}

// tanh is m / (m + 2) with m = e^(2|x|) - 1, which loses nothing near zero.
func tanh(x Vec) Vec {
	size := atMost(abs(x), num(10))
	expm1, biased := splitExp(add(size, size), 127)
	scale := toExponent(biased)
	m := fma(expm1, scale, sub(scale, num(1)))
	return or(div(m, add(m, num(2))), signOf(x))
}

func erf(x Vec) Vec {
	size := abs(x)
	near := fma(polynomial(mul(x, x), 0.12837917, -0.37612626, 0.11283579, -0.026853347, 0.005187162, -0.0007997853, 7.806903e-05), size, size)
	tail, _ := normalTail(mul(size, num(math.Sqrt2)))
	return or(choose(is(size, lt, num(1)), near, fma(tail, num(-2), num(1))), signOf(x))
}

// normalTail gives, for a ≥ 0, the chance that a standard normal exceeds a, and exp(-a²/2).
func normalTail(a Vec) (tail, bell Vec) {
	a = atMost(a, num(14))
	half := mul(a, num(-0.5))
	exponent := mul(half, a)
	roundedOff := fma(half, a, negate(exponent))
	bell = expNormal(exponent)
	bell = fma(bell, roundedOff, bell)
	t := div(num(4), add(a, num(4)))
	ratio := polynomial(t, 0.0997479, 0.09949256, 0.09551569, 0.07199965,
		0.086656, 0.012713864, 0.02843307, 0.051654596, -0.06279316, 0.016579837)
	return mul(mul(ratio, t), bell), bell
}
