package simd

import "math"

func markLargestGo[T Float](marks, x, largest []T, mark T) {
	for i := range marks {
		if x[i] >= largest[i] || math.IsNaN(float64(x[i])) {
			marks[i] = mark
		}
	}
}
