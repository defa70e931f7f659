package simd

import "math"

func reluGo(dst, x []float32) { maximumScalarGo(dst, x, 0) }

func reluBackwardGo(dst, g, y []float32) {
	for i := range dst {
		if y[i] <= 0 {
			dst[i] = 0
		} else {
			dst[i] = g[i]
		}
	}
}

func sigmoidGo(dst, x []float32) { apply(dst, x, sigmoid) }
func siluGo(dst, x []float32)    { apply(dst, x, func(x float64) float64 { return x * sigmoid(x) }) }
func geluGo(dst, x []float32) {
	apply(dst, x, func(x float64) float64 { return x * normalCDF(x) })
}

func geluTanhGo(dst, x []float32) {
	apply(dst, x, func(x float64) float64 { return x * sigmoid(x*(geluLinear+geluCubic*x*x)) })
}

func tanhBackwardGo(dst, g, y []float32) {
	for i := range dst {
		dst[i] = g[i] * mulAdd(-y[i], y[i], 1)
	}
}

func sigmoidBackwardGo(dst, g, y []float32) {
	for i := range dst {
		dst[i] = g[i] * (1 - y[i]) * y[i]
	}
}

func siluBackwardGo(dst, g, x []float32) {
	chain(dst, g, x, func(x float64) float64 { return gatedSlope(x, x) })
}

func geluBackwardGo(dst, g, x []float32) {
	chain(dst, g, x, func(x float64) float64 {
		return normalCDF(x) + x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi)
	})
}

func geluTanhBackwardGo(dst, g, x []float32) {
	chain(dst, g, x, func(x float64) float64 {
		x = min(max(x, -20), 20)
		return gatedSlope(x*(geluLinear+geluCubic*x*x), x*(geluLinear+3*geluCubic*x*x))
	})
}

// (1 + tanh(√(2/π)·(x + 0.044715·x³))) / 2 is sigmoid(geluLinear·x + geluCubic·x³).
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)

func sigmoid(x float64) float64   { return 1 / (1 + math.Exp(-x)) }
func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// gatedSlope is the derivative of x·sigmoid(u), given u and x·du/dx.
func gatedSlope(u, xSlope float64) float64 {
	s := sigmoid(u)
	return s + s*(1-s)*xSlope
}

// chain sets dst = g·slope(x).
func chain(dst, g, x []float32, slope func(float64) float64) {
	for i := range dst {
		dst[i] = float32(float64(g[i]) * slope(float64(x[i])))
	}
}
