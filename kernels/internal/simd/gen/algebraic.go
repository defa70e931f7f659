package main

import "math"

func init() {
	const unlessHuge = ", or NaN if a / b is huge"
	generate("simd/algebraic",
		function1("Abs", "|x|", abs),
		function1("Sign", "-1, 0 or 1, and 0 for NaN", func(x Vec) Vec {
			return choose(is(abs(x), gt, num(0)), or(signOf(x), num(1)), num(0))
		}),
		function1("Floor", "⌊x⌋", floor),
		function1("Ceil", "⌈x⌉", ceil),
		function1("Round", "the nearest whole number, or the even one of two", round),
		function1("Trunc", "x without its fraction", trunc),
		function1("Cube", "x³", func(x Vec) Vec { return mul(mul(x, x), x) }),
		function1("Rsqrt", "1 / √x", func(x Vec) Vec { return div(num(1), sqrt(x)) }),
		function2("CopySign", "|a| with the sign of b",
			func(a, b Vec) Vec { return or(abs(a), signOf(b)) }),
		function2("Hypot", "√(a² + b²)", hypot),
		function2("Pow", "aᵇ", pow),
		function2("fmodOrNaN", "a modulo b with the sign of a"+unlessHuge, fmodOrNaN),
		function2("remainderOrNaN", "a modulo b with the sign of b"+unlessHuge, remainderOrNaN),
		function2("floorDivideOrNaN", "⌊a / b⌋"+unlessHuge, floorDivideOrNaN),
	)
}

// hypot scales by a power of two where the squares would overflow or vanish.
func hypot(a, b Vec) Vec {
	a, b = abs(a), abs(b)
	limit, step := byPrecision(0x1p50, 0x1p450), byPrecision(0x1p90, 0x1p700)
	size := add(a, b)
	scale := choose(is(size, gt, num(limit)), num(1/step),
		choose(is(size, lt, num(1/limit)), num(step), num(1)))
	x, y := mul(a, scale), mul(b, scale)
	inverse := subWords(word(2*num(1).bits), scale)
	length := mul(sqrt(fma(x, x, mul(y, y))), inverse)
	return choose(is(a, eq, infinity()), a, choose(is(b, eq, infinity()), b, length))
}

// divideSizes gives the whole quotient of |a| and |b| and what is left, both exactly, or NaN.
func divideSizes(a, b Vec) (quotient, left Vec) {
	a, b = abs(a), abs(b)
	quotient = trunc(div(a, b))
	exact := is(quotient, lt, num(math.Ldexp(1, fractionBits())))
	left = choose(exact, fma(negate(quotient), b, a), notANumber())
	over := is(left, lt, num(0)) // the division rounded up to a whole number
	return choose(over, sub(quotient, num(1)), quotient), choose(over, add(left, b), left)
}

func fmodOrNaN(a, b Vec) Vec {
	_, left := divideSizes(a, b)
	return or(left, signOf(a))
}

func remainderOrNaN(a, b Vec) Vec {
	left := fmodOrNaN(a, b)
	return choose(is(xor(left, signOf(b)), lt, num(0)), add(left, b), left)
}

func floorDivideOrNaN(a, b Vec) Vec {
	quotient, left := divideSizes(a, b)
	sign := signOf(xor(a, b))
	quotient = choose(is(or(left, sign), lt, num(0)), add(quotient, num(1)), quotient)
	return choose(is(left, eq, left), or(quotient, sign), left)
}

// exactSum gives a + b and what its rounding lost, for |a| ≥ |b| or an a of zero.
func exactSum(a, b Vec) (sum, lost Vec) {
	sum = add(a, b)
	return sum, add(sub(a, sum), b)
}

func exactProduct(a, b Vec) (product, lost Vec) {
	product = mul(a, b)
	return product, fma(a, b, negate(product))
}

// preciseLog gives ln x as a sum of two floats, since a power multiplies its error by up to 700.
// With x = 2ⁿ·(1 + f) and s = f / (2 + f), it is n·ln 2 + 2s + ⅔s³ + ….
func preciseLog(x Vec) (high, low Vec) {
	n, f := splitLog(x)
	divisor, divisorLost := exactSum(num(2), f)
	inverse := div(num(1), divisor)
	s := mul(f, inverse)
	sLost := mul(fma(negate(s), divisorLost, fma(negate(s), divisor, f)), inverse)

	square, squareLost := exactProduct(s, s)
	low = fma(n, num(ln2Low), mul(sLost, fma(square, num(2), num(2))))
	cube, cubeLost := exactProduct(square, s)
	low = fma(fma(squareLost, s, cubeLost), num(2./3), low)
	twoThirdsLost := byPrecision(-0x1p-24, 0x1p-53) / 3
	low = fma(fma(atanhRest.at(square), square, num(twoThirdsLost)), cube, low)
	third, lost := exactProduct(cube, num(2./3))
	low = add(low, lost)

	high = mul(n, num(ln2High))
	for _, term := range []Vec{add(s, s), third} {
		high, lost = exactSum(high, term)
		low = add(low, lost)
	}
	return exactSum(high, low)
}

func pow(a, b Vec) Vec {
	high, low := preciseLog(abs(a))
	exponent, lost := exactProduct(withLogLimits(high, abs(a)), b)
	least, most := expRange()
	lost = choose(is(abs(exponent), lt, num(-least)), fma(low, b, lost), num(0))
	r, biased := reduceExp(clamp(exponent, least, most), 2*exponentBias())
	y := scaledExp(add(r, lost), biased)
	y = choose(is(abs(a), eq, num(1)), choose(is(b, eq, b), num(1), b), y)

	// A negative base needs a whole exponent, and keeps its sign if that is odd.
	half := mul(b, num(0.5))
	signed := choose(is(trunc(half), eq, half), y, or(y, signOf(a)))
	rooted := choose(is(a, lt, num(0)), choose(is(a, gt, num(math.Inf(-1))), notANumber(), y), y)
	y = choose(is(trunc(b), eq, b), signed, rooted)
	return choose(is(b, eq, num(0)), num(1), choose(is(a, eq, num(1)), a, y))
}
