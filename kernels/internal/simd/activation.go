package simd

import "math"

func reluGo[T Float](dst, x []T) { maximumScalarGo(dst, x, 0) }

func reluBackwardGo[T Float](dst, g, y []T) {
	for i := range dst {
		if y[i] <= 0 {
			dst[i] = 0
		} else {
			dst[i] = g[i]
		}
	}
}

func sigmoidGo[T Float](dst, x []T) { apply(dst, x, sigmoid) }
func siluGo[T Float](dst, x []T)    { apply(dst, x, func(x float64) float64 { return x * sigmoid(x) }) }
func geluGo[T Float](dst, x []T) {
	apply(dst, x, func(x float64) float64 { return x * normalCDF(x) })
}

func geluTanhGo[T Float](dst, x []T) {
	apply(dst, x, func(x float64) float64 { return x * sigmoid(x*(geluLinear+geluCubic*x*x)) })
}

func tanhBackwardGo[T Float](dst, g, y []T) {
	for i := range dst {
		dst[i] = g[i] * mulAdd(-y[i], y[i], 1)
	}
}

func sigmoidBackwardGo[T Float](dst, g, y []T) {
	for i := range dst {
		dst[i] = g[i] * (1 - y[i]) * y[i]
	}
}

func siluBackwardGo[T Float](dst, g, x []T) {
	chain(dst, g, x, func(x float64) float64 { return gatedSlope(x, x) })
}

func geluBackwardGo[T Float](dst, g, x []T) {
	chain(dst, g, x, func(x float64) float64 {
		return normalCDF(x) + x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi)
	})
}

func geluTanhBackwardGo[T Float](dst, g, x []T) {
	chain(dst, g, x, func(x float64) float64 {
		x = min(max(x, -30), 30)
		return gatedSlope(x*(geluLinear+geluCubic*x*x), x*(geluLinear+3*geluCubic*x*x))
	})
}

// (1 + tanh(√(2/π)·(x + 0.044715·x³))) / 2 is sigmoid(geluLinear·x + geluCubic·x³).
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)

// sigmoid works from e^-|x|, which cannot overflow.
func sigmoid(x float64) float64 {
	e := math.Exp(-math.Abs(x))
	if x < 0 {
		return e / (1 + e)
	}
	return 1 / (1 + e)
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// gatedSlope is the derivative of x·sigmoid(u), given u and x·du/dx.
func gatedSlope(u, xSlope float64) float64 {
	s := sigmoid(u)
	return s + s*sigmoid(-u)*xSlope
}

// chain sets dst = g·slope(x).
func chain[T Float](dst, g, x []T, slope func(float64) float64) {
	for i := range dst {
		dst[i] = T(float64(g[i]) * slope(float64(x[i])))
	}
}
