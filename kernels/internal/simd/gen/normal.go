package main

import "math"

func init() {
	generate("simd/normal", routine{
		signature: "BoxMuller(dst, u, turns []float32)",
		doc:       "sets dst = √(-2·ln(1 - u))·cos(2π·turns), for u in [0, 1) and turns in (-1, 1).",
		body: map2(func(u, turns Vec) Vec {
			return mul(sqrt(mul(log(sub(num(1), u)), num(-2))), cosTurns(turns))
		}),
	})
}

// cosTurns folds its argument to the sine of at most a quarter turn, for which seven terms of
// Taylor's series do.
func cosTurns(turns Vec) Vec {
	z := sub(abs(sub(abs(turns), num(0.5))), num(0.25))
	var series []float64
	for n, term := 1.0, 2*math.Pi; n <= 13; n, term = n+2, -term*4*math.Pi*math.Pi/((n+1)*(n+2)) {
		series = append(series, term)
	}
	return mul(polynomial(mul(z, z), series...), z)
}
