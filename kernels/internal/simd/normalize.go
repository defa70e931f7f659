package simd

import "math"

func centeredSquaresGo[T Float](x []T, mean T) T {
	var total float64
	for _, v := range x {
		total += float64(v-mean) * float64(v-mean)
	}
	return T(total)
}

func standardizeGo[T Float](dst, x []T, mean, scale T) {
	for i := range dst {
		dst[i] = (x[i] - mean) * scale
	}
}

func standardizeBackwardGo[T Float](dst, g, y []T, mean, slope, scale T) {
	for i := range dst {
		dst[i] = (g[i] - mulAdd(y[i], slope, mean)) * scale
	}
}

func scaledExpGo[T Float](dst, x []T, largest, scale, shift T) {
	for i := range dst {
		dst[i] = mulAdd(T(math.Exp(float64(min(x[i]-largest, 0)))), scale, shift)
	}
}

func softmaxBackwardGo[T Float](dst, g, y []T, mean, scale T) {
	for i := range dst {
		dst[i] = (g[i] - mean) * y[i] * scale
	}
}
