package simd

// RotateHalves turns each pair x[i], x[i + len(cos)] by an angle. dst may be x.
func RotateHalves(dst, x, cos, sin []float32) {
	n := len(cos)
	rotatePairs(dst[:n], dst[n:], x, x[n:], cos, sin)
}

func rotatePairsGo(dstA, dstB, a, b, cos, sin []float32) {
	for i := range dstA {
		dstA[i], dstB[i] = a[i]*cos[i]-b[i]*sin[i], b[i]*cos[i]+a[i]*sin[i]
	}
}
