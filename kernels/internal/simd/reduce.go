package simd

import "math"

func sumGo[T Float](x []T) T {
	var total float64
	for _, v := range x {
		total += float64(v)
	}
	return T(total)
}

func maxGo[T Float](x []T) T {
	largest := T(math.Inf(-1))
	for _, v := range x {
		largest = max(largest, v)
	}
	return largest
}

func minGo[T Float](x []T) T {
	least := T(math.Inf(1))
	for _, v := range x {
		least = min(least, v)
	}
	return least
}

func productGo(x []float64) float64 {
	product := 1.0
	for _, v := range x {
		product *= v
	}
	return product
}

func dotGo[T Float](a, b []T) T {
	var total float64
	for i, v := range a {
		total += float64(v) * float64(b[i])
	}
	return T(total)
}

func sumSquaresGo[T Float](x []T) T { return dotGo(x, x) }

func expSumGo[T Float](dst, x []T, shift T) T {
	for i := range dst {
		dst[i] = T(math.Exp(float64(x[i] - shift)))
	}
	return sumGo(dst)
}
