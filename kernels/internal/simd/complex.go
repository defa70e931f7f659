package simd

func mulComplexGo[T Float](dst, a, b []T) {
	for i := 0; i+1 < len(dst); i += 2 {
		dst[i], dst[i+1] = T(a[i]*b[i])-T(a[i+1]*b[i+1]), T(a[i+1]*b[i])+T(a[i]*b[i+1])
	}
}
