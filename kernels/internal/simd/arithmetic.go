package simd

import "math"

func addGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func subGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func mulGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func divGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

func maximumGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func minimumGo(dst, a, b []float32) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

func addScalarGo(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = x[i] + s
	}
}

func mulScalarGo(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = x[i] * s
	}
}

func divScalarGo(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = x[i] / s
	}
}

func scalarDivGo(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = s / x[i]
	}
}

func maximumScalarGo(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = max(x[i], s)
	}
}

func minimumScalarGo(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = min(x[i], s)
	}
}

func scaleShiftGo(dst, x []float32, scale, shift float32) {
	for i := range dst {
		dst[i] = mulAdd(x[i], scale, shift)
	}
}

func mulAddGo(dst, a, b, c []float32) {
	for i := range dst {
		dst[i] = mulAdd(a[i], b[i], c[i])
	}
}

func sqrtGo(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(math.Sqrt(float64(x[i])))
	}
}

func fillGo(dst []float32, value float32) {
	for i := range dst {
		dst[i] = value
	}
}

func axpyGo(y, x []float32, alpha float32) {
	for i := range y {
		y[i] = mulAdd(x[i], alpha, y[i])
	}
}

// mulAdd does not round the product, like the fused instruction of the other paths.
func mulAdd(a, b, c float32) float32 { return float32(float64(a)*float64(b) + float64(c)) }
