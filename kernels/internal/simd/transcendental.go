package simd

import "math"

func expGo[T Float](dst, x []T)         { apply(dst, x, exp) }
func exp2Go[T Float](dst, x []T)        { apply(dst, x, math.Exp2) }
func expm1Go[T Float](dst, x []T)       { apply(dst, x, math.Expm1) }
func logGo[T Float](dst, x []T)         { apply(dst, x, log) }
func log2Go[T Float](dst, x []T)        { apply(dst, x, log2) }
func log10Go[T Float](dst, x []T)       { apply(dst, x, log10) }
func log1pGo[T Float](dst, x []T)       { apply(dst, x, math.Log1p) }
func tanhGo[T Float](dst, x []T)        { apply(dst, x, math.Tanh) }
func erfGo[T Float](dst, x []T)         { apply(dst, x, math.Erf) }
func erfcGo[T Float](dst, x []T)        { apply(dst, x, math.Erfc) }
func erfinvOrNaNGo[T Float](dst, x []T) { apply(dst, x, math.Erfinv) }

// Erfinv sets dst to the y with erf y = x.
func Erfinv[T Float](dst, x []T) { complete1(dst, x, erfinvOrNaN[T], math.Erfinv) }

// exp avoids math.Exp's assembly for amd64 where that overflows too early.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// log avoids math.Log's assembly for amd64 on denormals, which it gets wrong.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// log2 avoids the cancellation that math.Log2 has just above one.
func log2(x float64) float64 {
	if 1 < x && x < 2 {
		return math.Log(x) * math.Log2E
	}
	return math.Log2(x)
}

// log10 is exact at the powers of ten.
func log10(x float64) float64 {
	y := log(x) * math.Log10E
	if whole := math.Round(y); math.Abs(y-whole) < 1e-12 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}
