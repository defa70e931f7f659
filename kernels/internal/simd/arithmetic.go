package simd

import "math"

func addGo[T Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func subGo[T Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func mulGo[T Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func divGo[T Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

func maximumGo[T Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func minimumGo[T Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

func addScalarGo[T Float](dst, x []T, s T) {
	for i := range dst {
		dst[i] = x[i] + s
	}
}

func mulScalarGo[T Float](dst, x []T, s T) {
	for i := range dst {
		dst[i] = x[i] * s
	}
}

func divScalarGo[T Float](dst, x []T, s T) {
	for i := range dst {
		dst[i] = x[i] / s
	}
}

func scalarDivGo[T Float](dst, x []T, s T) {
	for i := range dst {
		dst[i] = s / x[i]
	}
}

func maximumScalarGo[T Float](dst, x []T, s T) {
	for i := range dst {
		dst[i] = max(x[i], s)
	}
}

func minimumScalarGo[T Float](dst, x []T, s T) {
	for i := range dst {
		dst[i] = min(x[i], s)
	}
}

func scaleShiftGo[T Float](dst, x []T, scale, shift T) {
	for i := range dst {
		dst[i] = mulAdd(x[i], scale, shift)
	}
}

func mulAddGo[T Float](dst, a, b, c []T) {
	for i := range dst {
		dst[i] = mulAdd(a[i], b[i], c[i])
	}
}

func boundedGo[T Float](dst, x []T, shift, low, high, scale T) {
	for i := range dst {
		dst[i] = min(max(x[i]+shift, low), high) * scale
	}
}

func sqrtGo[T Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Sqrt(float64(x[i])))
	}
}

func fillGo[T Float](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}

func axpyGo[T Float](y, x []T, alpha T) {
	for i := range y {
		y[i] = mulAdd(x[i], alpha, y[i])
	}
}

// mulAdd does not round the product, like the fused instruction of the other paths.
func mulAdd[T Float](a, b, c T) T {
	if Is32[T]() {
		return T(float64(a)*float64(b) + float64(c))
	}
	return T(math.FMA(float64(a), float64(b), float64(c)))
}
