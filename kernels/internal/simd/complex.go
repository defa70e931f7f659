package simd

//nolint:unconvert // the conversions forbid a fused multiply-add
func mulComplexGo[T Float](dst, a, b []T) {
	for i := 0; i+1 < len(dst); i += 2 {
		dst[i], dst[i+1] = T(a[i]*b[i])-T(a[i+1]*b[i+1]), T(a[i+1]*b[i])+T(a[i]*b[i+1])
	}
}

//nolint:unconvert // the conversions forbid a fused multiply-add
func mulConjugateGo[T Float](dst, a, b []T) {
	for i := 0; i+1 < len(dst); i += 2 {
		dst[i], dst[i+1] = T(a[i]*b[i])+T(a[i+1]*b[i+1]), T(a[i+1]*b[i])-T(a[i]*b[i+1])
	}
}

// divComplexGo scales the divisor first, whose square may overflow.
//
//nolint:unconvert // the conversions forbid a fused multiply-add
func divComplexGo[T Float](dst, a, b []T) {
	for i := 0; i+1 < len(dst); i += 2 {
		re, im, scale := b[i], b[i+1], max(b[i], -b[i], b[i+1], -b[i+1])
		u, v := T(1), T(0)
		if scale != 0 {
			u, v = re/scale, im/scale
		}
		divisor := T(re*u) + T(im*v)
		dst[i], dst[i+1] = (T(a[i]*u)+T(a[i+1]*v))/divisor, (T(a[i+1]*u)-T(a[i]*v))/divisor
	}
}
