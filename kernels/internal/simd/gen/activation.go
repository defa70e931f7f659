package main

import "math"

func init() {
	flushing := func(signature, doc string, body func()) routine {
		return routine{
			signature: signature, doc: doc + " It may flush denormals.", flush: true, body: body,
		}
	}
	generate("simd/activation",
		routine{
			signature: "Relu(dst, x []T)",
			doc:       "sets dst = max(x, 0), keeping NaN.", body: map1(relu),
		},
		routine{signature: "ReluBackward(dst, g, y []T)", doc: "sets dst to 0 where y ≤ 0, and to g elsewhere.",
			body: map2(func(g, y Vec) Vec { return choose(is(y, le, num(0)), num(0), g) })},
		flushing("Sigmoid(dst, x []T)", "sets dst = 1 / (1 + e⁻ˣ).", map1(sigmoid)),
		flushing("Silu(dst, x []T)", "sets dst = x·sigmoid(x).",
			map1(func(x Vec) Vec { return mul(x, sigmoid(x)) })),
		flushing("Gelu(dst, x []T)", "sets dst = x·Φ(x).", map1(gelu)),
		flushing("GeluTanh(dst, x []T)", "is the tanh approximation of Gelu.", map1(geluTanh)),
		flushing("TanhBackward(dst, g, y []T)", "sets dst = g·(1 - y²), for y = tanh x.",
			map2(func(g, y Vec) Vec { return mul(g, fma(negate(y), y, num(1))) })),
		flushing("SigmoidBackward(dst, g, y []T)", "sets dst = g·(1 - y)·y, for y = sigmoid(x).",
			map2(func(g, y Vec) Vec { return mul(mul(g, sub(num(1), y)), y) })),
		flushing("SiluBackward(dst, g, x []T)", "sets dst to g times Silu's derivative at x.",
			map2(func(g, x Vec) Vec { return mul(g, gatedSlope(x, x)) })),
		flushing("GeluBackward(dst, g, x []T)",
			"sets dst to g times Gelu's derivative at x.", map2(geluBackward)),
		flushing("GeluTanhBackward(dst, g, x []T)",
			"sets dst to g times GeluTanh's derivative at x.", map2(geluTanhBackward)),
	)
}

func relu(x Vec) Vec { return atLeast(x, num(0)) }

// sigmoid works from e^-|x|, which cannot overflow.
func sigmoid(x Vec) Vec {
	e := expNormal(minusAbs(x))
	return div(choose(is(x, lt, num(0)), e, num(1)), add(e, num(1)))
}

// gatedSlope is the derivative of x·sigmoid(u), given u and x·du/dx.
func gatedSlope(u, xSlope Vec) Vec {
	e := expNormal(minusAbs(u))
	upper := div(num(1), add(e, num(1)))
	lower := mul(e, upper)
	return fma(mul(upper, lower), xSlope, choose(is(u, lt, num(0)), lower, upper))
}

// normalCDF gives Φ(x) and exp(-x²/2).
func normalCDF(x Vec) (cdf, bell Vec) {
	tail, bell := bellTail(abs(x), 0.5, expNormal)
	return choose(is(x, lt, num(0)), tail, sub(num(1), tail)), bell
}

func gelu(x Vec) Vec {
	cdf, _ := normalCDF(x)
	return mul(x, cdf)
}

func geluBackward(g, x Vec) Vec {
	cdf, bell := normalCDF(x)
	return mul(g, fma(mul(x, num(1/(math.Sqrt2*math.SqrtPi))), bell, cdf))
}

// (1 + tanh(√(2/π)·(x + 0.044715·x³))) / 2 is sigmoid(geluLinear·x + geluCubic·x³).
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)

func geluTanh(x Vec) Vec {
	return mul(x, sigmoid(mul(x, polynomial(mul(x, x), geluLinear, geluCubic))))
}

func geluTanhBackward(g, x Vec) Vec {
	const limit = 30 // the slope is 0 or 1 before, and an overflow would make it NaN
	square := atMost(mul(x, x), num(limit*limit))
	u := mul(x, polynomial(square, geluLinear, geluCubic))
	x = clamp(x, -limit, limit)
	return mul(g, gatedSlope(u, mul(x, polynomial(square, geluLinear, 3*geluCubic))))
}
