package simd

import "math"

// Sin sets dst = sin x.
func Sin[T Float](dst, x []T) { complete1(dst, x, sinOrNaN[T], math.Sin) }

// Cos sets dst = cos x.
func Cos[T Float](dst, x []T) { complete1(dst, x, cosOrNaN[T], math.Cos) }

// Tan sets dst = tan x.
func Tan[T Float](dst, x []T) { complete1(dst, x, tanOrNaN[T], math.Tan) }

func sinOrNaNGo[T Float](dst, x []T) { apply(dst, x, math.Sin) }
func cosOrNaNGo[T Float](dst, x []T) { apply(dst, x, math.Cos) }
func tanOrNaNGo[T Float](dst, x []T) { apply(dst, x, math.Tan) }
func asinGo[T Float](dst, x []T)     { apply(dst, x, asin) }
func acosGo[T Float](dst, x []T)     { apply(dst, x, acos) }
func atanGo[T Float](dst, x []T)     { apply(dst, x, math.Atan) }
func sinhGo[T Float](dst, x []T)     { apply(dst, x, sinh) }
func coshGo[T Float](dst, x []T)     { apply(dst, x, cosh) }
func asinhGo[T Float](dst, x []T)    { apply(dst, x, math.Asinh) }
func acoshGo[T Float](dst, x []T)    { apply(dst, x, math.Acosh) }
func atanhGo[T Float](dst, x []T)    { apply(dst, x, math.Atanh) }

func atan2Go[T Float](dst, a, b []T) { zip(dst, a, b, atan2) }

// The functions of package math that these replace lose digits near one, overflow too early, or
// have the wrong sign where a quotient vanishes.

func asin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func acos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }

func atan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }

func sinh(x float64) float64 {
	if math.Abs(x) > 700 {
		return math.Copysign(cosh(x), x)
	}
	return math.Sinh(x)
}

func cosh(x float64) float64 {
	if math.Abs(x) > 700 {
		return math.Exp(math.Abs(x)-2) * (math.E * math.E / 2)
	}
	return math.Cosh(x)
}
