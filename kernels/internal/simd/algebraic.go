package simd

import "math"

// Fmod sets dst to a modulo b, with the sign of a.
func Fmod[T Float](dst, a, b []T) { complete2(dst, a, b, fmodOrNaN[T], math.Mod) }

// Remainder sets dst to a modulo b, with the sign of b.
func Remainder[T Float](dst, a, b []T) { complete2(dst, a, b, remainderOrNaN[T], remainder) }

// FloorDivide sets dst to the floor of the exact quotient a / b.
func FloorDivide[T Float](dst, a, b []T) { complete2(dst, a, b, floorDivideOrNaN[T], floorDivide) }

func absGo[T Float](dst, x []T)   { apply(dst, x, math.Abs) }
func signGo[T Float](dst, x []T)  { apply(dst, x, sign) }
func floorGo[T Float](dst, x []T) { apply(dst, x, math.Floor) }
func ceilGo[T Float](dst, x []T)  { apply(dst, x, math.Ceil) }
func roundGo[T Float](dst, x []T) { apply(dst, x, math.RoundToEven) }
func truncGo[T Float](dst, x []T) { apply(dst, x, math.Trunc) }
func rsqrtGo[T Float](dst, x []T) { apply(dst, x, rsqrt) }

func copySignGo[T Float](dst, a, b []T)  { zip(dst, a, b, math.Copysign) }
func hypotGo[T Float](dst, a, b []T)     { zip(dst, a, b, math.Hypot) }
func powGo[T Float](dst, a, b []T)       { zip(dst, a, b, math.Pow) }
func fmodOrNaNGo[T Float](dst, a, b []T) { zip(dst, a, b, math.Mod) }

func remainderOrNaNGo[T Float](dst, a, b []T)   { zip(dst, a, b, remainder) }
func floorDivideOrNaNGo[T Float](dst, a, b []T) { zip(dst, a, b, floorDivide) }

func cubeGo[T Float](dst, x []T) { apply(dst, x, cube) }

func cube(x float64) float64  { return x * x * x }
func sign(x float64) float64  { return float64(oneIf(x > 0)) - float64(oneIf(x < 0)) }
func rsqrt(x float64) float64 { return 1 / math.Sqrt(x) }

func remainder(a, b float64) float64 {
	left := math.Mod(a, b)
	if left != 0 && (left < 0) != (b < 0) {
		left += b
	}
	return left
}

// floorDivide starts from the remainder, since a / b may round up to a whole number.
func floorDivide(a, b float64) float64 {
	if b == 0 {
		return a / b
	}
	left := math.Mod(a, b)
	quotient := math.Round((a - left) / b)
	if left != 0 && (left < 0) != (b < 0) {
		quotient--
	}
	return math.Copysign(quotient, a/b)
}
