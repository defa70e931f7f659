package simd

func leakyGo[T Float](dst, g, x []T, slope T) {
	for i := range dst {
		if x[i] > 0 {
			dst[i] = g[i]
		} else {
			dst[i] = g[i] * slope
		}
	}
}

func betweenGo[T Float](dst, g, x []T, low, high T) {
	for i := range dst {
		if low < x[i] && x[i] < high {
			dst[i] = g[i]
		} else {
			dst[i] = 0
		}
	}
}

//nolint:unconvert // the conversion forbids a fused multiply-add
func lerpGo[T Float](dst, a, b []T, share T) {
	for i := range dst {
		dst[i] = a[i] + T((b[i]-a[i])*share)
	}
}

func clampOrGo[T Float](dst, x []T, nan, low, high T) {
	for i := range dst {
		if v := x[i]; v == v {
			dst[i] = min(max(v, low), high)
		} else {
			dst[i] = nan
		}
	}
}

//nolint:unconvert // the conversion forbids a fused multiply-add
func huberGo[T Float](dst, a, b []T, low, high T) {
	for i := range dst {
		miss := a[i] - b[i]
		slope := min(max(miss, low), high)
		dst[i] = slope * (miss - T(slope*0.5))
	}
}

//nolint:unconvert // the conversion forbids a fused multiply-add
func hardswishBackwardGo[T Float](dst, g, x []T) {
	for i := range dst {
		switch {
		case x[i] <= -3:
			dst[i] = 0
		case x[i] < 3:
			dst[i] = g[i] * (T(x[i]*(1./3)) + 0.5)
		default:
			dst[i] = g[i]
		}
	}
}
