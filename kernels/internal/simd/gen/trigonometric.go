package main

import "math"

func init() {
	const unlessHuge = " x, or NaN if x is huge"
	generate("simd/trigonometric",
		function1("sinOrNaN", "sin"+unlessHuge, sinOrNaN),
		function1("cosOrNaN", "cos"+unlessHuge, cosOrNaN),
		function1("tanOrNaN", "tan"+unlessHuge, tanOrNaN),
		function1("Asin", "asin x", asin),
		function1("Acos", "acos x", acos),
		function1("Atan", "atan x", atan),
		function2("Atan2", "the angle of the point (b, a)", atan2),
		function1("Sinh", "sinh x", sinh),
		function1("Cosh", "cosh x", cosh),
		function1("Asinh", "asinh x", asinh),
		function1("Acosh", "acosh x", acosh),
		function1("Atanh", "atanh x", atanh),
	)
}

// quarterTurns finds n and a small r with |x| = n·π/2 + r, and gives the sine and cosine of r.
// The low bits of the word turns hold n + bias.
func quarterTurns(x Vec, bias float64) (sin, cos, turns Vec) {
	r := choose(is(abs(x), lt, num(byPrecision(0x1p20, 0x1p45))), abs(x), notANumber())
	n, turns := nearestWhole(r, 2/math.Pi, bias)
	for _, part := range byPrecision(
		[]float64{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50},
		[]float64{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}) {
		r = fma(n, num(-part), r)
	}
	square := mul(r, r)
	return fma(mul(sinRest.at(square), square), r, r), fma(cosRest.at(square), square, num(1)), turns
}

// bitAsSign moves one bit of each word to the place of the sign, and clears the rest.
func bitAsSign(w Vec, bit int) Vec { return signOf(shiftLeft(w, 8*laneBytes()-1-bit)) }

// hasSign is true of -0 too.
func hasSign(x Vec) Mask { return is(or(signOf(x), num(1)), lt, num(0)) }

func sineAfter(sin, cos, turns Vec) Vec {
	even := is(or(bitAsSign(turns, 0), num(1)), gt, num(0))
	return xor(choose(even, sin, cos), bitAsSign(turns, 1))
}

func sinOrNaN(x Vec) Vec { return xor(sineAfter(quarterTurns(x, 0)), signOf(x)) }
func cosOrNaN(x Vec) Vec { return sineAfter(quarterTurns(x, 1)) }

func tanOrNaN(x Vec) Vec {
	sin, cos, turns := quarterTurns(x, 0)
	odd := hasSign(bitAsSign(turns, 0))
	return xor(div(choose(odd, negate(cos), sin), choose(odd, sin, cos)), signOf(x))
}

// smallAsin gives asin |x| where near holds, and elsewhere half of acos |x|.
func smallAsin(x Vec) (angle Vec, near Mask) {
	size := abs(x)
	near = is(size, le, num(0.5))
	square := choose(near, mul(x, x), fma(size, num(-0.5), num(0.5)))
	sine := choose(near, size, sqrt(square))
	return fma(mul(asinRest.at(square), square), sine, sine), near
}

func asin(x Vec) Vec {
	angle, near := smallAsin(x)
	return or(choose(near, angle, fma(angle, num(-2), num(math.Pi/2))), signOf(x))
}

func acos(x Vec) Vec {
	angle, near := smallAsin(x)
	angle = xor(angle, signOf(x))
	far := fma(angle, num(2), choose(is(x, lt, num(0)), num(math.Pi), num(0)))
	return choose(near, sub(num(math.Pi/2), angle), far)
}

func atan(x Vec) Vec {
	size := abs(x)
	steep := is(size, gt, num(1))
	angle := atanRest.odd(choose(steep, div(num(1), size), size))
	return or(choose(steep, sub(num(math.Pi/2), angle), angle), signOf(x))
}

func atan2(y, x Vec) Vec {
	steep := is(abs(x), lt, abs(y))
	low, high := abs(choose(steep, x, y)), abs(choose(steep, y, x))
	// Two zeros or two infinities have no quotient.
	ratio := choose(is(low, eq, high), choose(is(low, eq, num(0)), num(0), num(1)), div(low, high))
	angle := atanRest.odd(ratio)
	angle = choose(steep, sub(num(math.Pi/2), angle), angle)
	return or(choose(hasSign(x), sub(num(math.Pi), angle), angle), signOf(y))
}

// halfExps gives e^|x| / 2, which is finite for longer than e^|x|, and e^-|x| / 2.
func halfExps(x Vec) (rising, falling Vec) {
	_, high := expRange()
	rising = scaledExp(reduceExp(atMost(abs(x), num(high+1)), 2*exponentBias()-1))
	return rising, div(num(0.25), rising)
}

func sinh(x Vec) Vec {
	far := sub(halfExps(x))
	return or(choose(is(abs(x), lt, num(1)), sinhRest.odd(x), far), signOf(x))
}

func cosh(x Vec) Vec { return add(halfExps(x)) }

// inverseHyperbolic is log1p(rest), or ln 2x for an x so large that rest might overflow.
func inverseHyperbolic(x, rest Vec) Vec {
	large := is(x, gt, num(0x1p60))
	return add(log1p(choose(large, x, rest)), choose(large, num(math.Ln2), num(0)))
}

func asinh(x Vec) Vec {
	size, square := abs(x), mul(x, x)
	rest := add(size, div(square, add(sqrt(add(square, num(1))), num(1))))
	return or(inverseHyperbolic(size, rest), signOf(x))
}

func acosh(x Vec) Vec {
	above := choose(is(x, lt, num(1)), notANumber(), sub(x, num(1)))
	return inverseHyperbolic(x, add(above, sqrt(fma(above, above, add(above, above)))))
}

func atanh(x Vec) Vec {
	size := abs(x)
	return or(mul(log1p(div(add(size, size), sub(num(1), size))), num(0.5)), signOf(x))
}
