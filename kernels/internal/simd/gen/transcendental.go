package main

import "math"

// The coefficients written out in this file are minimax fits for float32, rounded one at a time,
// which saves a term over those of fits.go.

func init() {
	generate("simd/transcendental",
		routine{signature: "Exp(dst, x []T)", doc: "sets dst = eˣ.", body: map1(exp)},
		routine{
			signature: "Log(dst, x []T)",
			doc:       "sets dst to the natural logarithm of x.", body: map1(log),
		},
		routine{
			signature: "Tanh(dst, x []T)",
			doc:       "sets dst = tanh x. It may flush denormals.", flush: true, body: map1(tanh),
		},
		routine{
			signature: "Erf(dst, x []T)",
			doc:       "sets dst = erf x. It may flush denormals.", flush: true, body: map1(erf),
		},
		function1("Exp2", "2ˣ", exp2),
		function1("Expm1", "eˣ - 1", expm1),
		function1("Log2", "log₂ x", log2),
		function1("Log10", "log₁₀ x", log10),
		function1("Log1p", "ln(1 + x)", log1p),
		function1("Erfc", "1 - erf x", erfc),
		function1("erfinvOrNaN", "erfinv x, or NaN if |x| > 0.998", erfinvOrNaN),
	)
}

// A fit has a polynomial's coefficients for float32, and then for float64.
type fit [2][]float64

// at splits a long polynomial into even and odd terms, so that two chains run side by side.
func (f fit) at(x Vec) Vec {
	all := byPrecision(f[0], f[1])
	if len(all) < 12 {
		return polynomial(x, all...)
	}
	var halves [2][]float64
	for i, c := range all[2:] {
		halves[i%2] = append(halves[i%2], c)
	}
	square := mul(x, x)
	rest := fma(polynomial(square, halves[1]...), x, polynomial(square, halves[0]...))
	return fma(fma(rest, x, num(all[1])), x, num(all[0]))
}

// odd is x + x³·f(x²).
func (f fit) odd(x Vec) Vec {
	square := mul(x, x)
	return fma(mul(f.at(square), square), x, x)
}

// ln 2 in two parts, the first short enough that its product with an exponent is exact.
const (
	ln2High = 0.693359375
	ln2Low  = math.Ln2 - ln2High
)

func exponentBias() float64 { return byPrecision(127., 1023) }

// nearestWhole rounds x·factor to n. The low bits of the word biased hold n + bias.
func nearestWhole(x Vec, factor, bias float64) (n, biased Vec) {
	rounder := math.Ldexp(1.5, fractionBits()) + bias // floats this large have no fraction
	biased = fma(x, num(factor), num(rounder))
	return sub(biased, num(rounder)), biased
}

// smallExpm1 is eʳ - 1 for |r| ≤ ln √2.
func smallExpm1(r Vec) Vec {
	rest := fit{{0.49999997, 0.16666546, 0.041667435, 0.008366272, 0.0013870696}, expRest[1]}
	return fma(rest.at(r), mul(r, r), r)
}

// reduceExp finds n and r with x = n·ln 2 + r. The low bits of the word biased hold n + bias.
func reduceExp(x Vec, bias float64) (r, biased Vec) {
	n, biased := nearestWhole(x, math.Log2E, bias)
	return fma(n, num(-ln2Low), fma(n, num(-ln2High), x)), biased
}

// scaledExp is eʳ·2ⁿ, given n plus twice the exponent's bias. It applies 2ⁿ in two halves, since
// the result may be denormal or 2ⁿ alone may overflow.
func scaledExp(r, biased Vec) Vec {
	small, half := smallExpm1(r), shiftRight(biased, 1)
	first := toExponent(half)
	return mul(fma(small, first, first), toExponent(subWords(biased, half)))
}

func clamp(x Vec, low, high float64) Vec { return atMost(atLeast(x, num(low)), num(high)) }

// expRange has the arguments at which eˣ has become zero and infinite.
func expRange() (low, high float64) { return byPrecision(-104., -746), byPrecision(89., 710) }

func exp(x Vec) Vec {
	low, high := expRange()
	return scaledExp(reduceExp(clamp(x, low, high), 2*exponentBias()))
}

// expNormal is a quicker exp for x ≤ 88. Where a float32 result is denormal it may give zero.
func expNormal(x Vec) Vec {
	if double {
		return exp(x)
	}
	r, biased := reduceExp(atLeast(x, num(-88)), exponentBias())
	return mul(add(smallExpm1(r), num(1)), toExponent(biased))
}

func exp2(x Vec) Vec {
	x = clamp(x, byPrecision(-151., -1076), exponentBias()+2)
	n, biased := nearestWhole(x, 1, 2*exponentBias())
	return scaledExp(mul(sub(x, n), num(math.Ln2)), biased)
}

// expm1 works with half the result, since 2ⁿ may overflow.
func expm1(x Vec) Vec {
	_, high := expRange()
	r, biased := reduceExp(clamp(x, -40, high), exponentBias()-1)
	scale := toExponent(biased)
	half := fma(smallExpm1(r), scale, sub(scale, num(0.5)))
	return choose(is(abs(x), lt, num(0x1p-60)), x, add(half, half))
}

// splitNormal finds n and f with x = 2ⁿ·(1 + f), and 1 + f between √½ and √2. It takes bias from
// the bits of the exponent.
func splitNormal(x, bias Vec) (n, f Vec) {
	sqrtHalf := num(math.Sqrt2 / 2)
	shifted := addWords(x, word(num(1).bits-sqrtHalf.bits))
	exponent := shiftRight(shifted, fractionBits())
	n = sub(byPrecision(wordsToFloats, smallWordsToFloats)(exponent), bias)
	return n, sub(addWords(and(shifted, word(1<<fractionBits()-1)), sqrtHalf), num(1))
}

// splitLog is splitNormal for any positive x.
func splitLog(x Vec) (n, f Vec) {
	bias := exponentBias()
	denormal := is(x, lt, num(math.Exp2(1-bias)))
	// Reading a denormal's bits as an integer multiplies it by a power of two.
	normal := choose(denormal, byPrecision(wordsToFloats, smallWordsToFloats)(x), x)
	return splitNormal(normal, choose(denormal, num(2*bias-1+float64(fractionBits())), num(bias)))
}

// logRest is ln(1 + f) - f + extra, for an f from splitLog.
func logRest(f, extra Vec) Vec {
	if !double {
		return fma(polynomial(f, -0.5, 0.3333333, -0.2500082, 0.20001243,
			-0.1662341, 0.1420154, -0.1315955, 0.12762485, -0.076369405), mul(f, f), extra)
	}
	// ln(1 + f) is 2·atanh s, and 2s = f - s·f.
	s := div(f, add(f, num(2)))
	square := mul(s, s)
	return fma(fma(fma(atanhRest.at(square), square, num(2./3)), square, negate(f)), s, extra)
}

// withLogLimits is y, the logarithm of x, put right where x is not positive and finite.
func withLogLimits(y, x Vec) Vec {
	y = choose(is(x, lt, infinity()), y, x)
	y = choose(is(x, eq, num(0)), num(math.Inf(-1)), y)
	return choose(is(x, lt, num(0)), notANumber(), y)
}

func infinity() Vec   { return num(math.Inf(1)) }
func notANumber() Vec { return word(byPrecision[uint64](0x7fc<<20, 0x7ff8<<48)) }

func log(x Vec) Vec {
	n, f := splitLog(x)
	return withLogLimits(fma(n, num(ln2High), add(f, logRest(f, mul(n, num(ln2Low))))), x)
}

func log2(x Vec) Vec {
	n, f := splitLog(x)
	rest := mul(logRest(f, num(0)), num(math.Log2E))
	return withLogLimits(add(n, fma(f, num(math.Log2E), rest)), x)
}

func log10(x Vec) Vec {
	const high, low = 0.30078125, math.Ln2*math.Log10E - 0.30078125
	n, f := splitLog(x)
	rest := fma(logRest(f, num(0)), num(math.Log10E), mul(n, num(low)))
	return withLogLimits(fma(n, num(high), fma(f, num(math.Log10E), rest)), x)
}

// log1p adds back what the rounding of 1 + x took away.
func log1p(x Vec) Vec {
	sum := add(x, num(1))
	lost := div(sub(x, sub(sum, num(1))), sum)
	n, f := splitNormal(sum, num(exponentBias()))
	y := fma(n, num(ln2High), add(f, logRest(f, fma(n, num(ln2Low), lost))))
	return withLogLimits(or(y, signOf(x)), sum)
}

// tanh is m / (m + 2) with m = e^(2|x|) - 1, which loses nothing near zero.
func tanh(x Vec) Vec {
	size := atMost(abs(x), num(byPrecision(10, 20)))
	r, biased := reduceExp(add(size, size), exponentBias())
	scale := toExponent(biased)
	m := fma(smallExpm1(r), scale, sub(scale, num(1)))
	return or(div(m, add(m, num(2))), signOf(x))
}

func erf(x Vec) Vec {
	rest := fit{{0.12837917, -0.37612626, 0.11283579, -0.026853347,
		0.005187162, -0.0007997853, 7.806903e-05}, erfRest[1]}
	size := abs(x)
	near := fma(rest.at(mul(x, x)), size, size)
	tail, _ := bellTail(size, 1, expNormal)
	return or(choose(is(size, lt, num(1)), near, fma(tail, num(-2), num(1))), signOf(x))
}

func erfc(x Vec) Vec {
	tail, _ := bellTail(abs(x), 1, exp)
	twice := choose(is(x, eq, num(0)), num(1), add(tail, tail))
	return choose(is(x, lt, num(0)), sub(num(2), twice), twice)
}

// bellTail gives, for a ≥ 0, the share of the area under exp(-k·x²) that lies beyond a, and the
// height there. k is 1 or ½.
func bellTail(a Vec, k float64, exp func(Vec) Vec) (tail, bell Vec) {
	deviations := math.Sqrt(2 * k)
	a = atMost(a, num(byPrecision(14.5, 38.7)/deviations))
	scaled := mul(a, num(-k))
	exponent := mul(scaled, a)
	roundedOff := fma(scaled, a, negate(exponent))
	bell = exp(exponent)
	bell = fma(bell, roundedOff, bell)
	t := div(num(4), fma(a, num(deviations), num(4)))
	if double {
		return mul(mul(tailRatio.at(sub(t, num(0.5))), t), bell), bell
	}
	ratio := polynomial(t, 0.0997479, 0.09949256, 0.09551569, 0.07199965,
		0.086656, 0.012713864, 0.02843307, 0.051654596, -0.06279316, 0.016579837)
	return mul(mul(ratio, t), bell), bell
}

func erfinvOrNaN(x Vec) Vec {
	n, f := splitNormal(fma(negate(x), x, num(1)), num(exponentBias()))
	y := mul(x, erfinvRatio.at(fma(n, num(-math.Ln2), sub(num(-3), logRest(f, f)))))
	return choose(is(abs(x), le, num(0.998)), y, notANumber())
}
