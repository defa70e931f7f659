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
func powGo[T Float](dst, a, b []T)       { zip(dst, a, b, pow) }
func fmodOrNaNGo[T Float](dst, a, b []T) { zip(dst, a, b, math.Mod) }

func remainderOrNaNGo[T Float](dst, a, b []T)   { zip(dst, a, b, remainder) }
func floorDivideOrNaNGo[T Float](dst, a, b []T) { zip(dst, a, b, floorDivide) }

func cubeGo[T Float](dst, x []T) { apply(dst, x, cube) }

func cube(x float64) float64  { return x * x * x }
func sign(x float64) float64  { return float64(oneIf(x > 0)) - float64(oneIf(x < 0)) }
func rsqrt(x float64) float64 { return 1 / math.Sqrt(x) }

// pow takes math.Pow's word only for the sign and the special cases, since its error grows with
// b. It finds the logarithm of a as a sum of two floats.
func pow(a, b float64) float64 {
	rough := math.Pow(a, b)
	if rough == 0 || math.IsNaN(rough) || math.IsInf(rough, 0) || b == 0 || math.Abs(a) == 1 {
		return rough
	}
	if math.Abs(b) <= 32 && b == math.Trunc(b) && a == math.Trunc(a) {
		return rough // it is exact if the result can be
	}
	m, n := math.Frexp(math.Abs(a))
	if m < math.Sqrt2/2 {
		m, n = 2*m, n-1
	}
	// ln m = 2s + ⅔s³ + ⅖s⁵ + …, with s = (m - 1) / (m + 1).
	s := (m - 1) / (m + 1)
	sLost := math.FMA(-s, m-1, math.FMA(-s, 2, m-1)) / (m + 1)
	square, series := float64(s*s), 0.0
	for k := 25.0; k > 3; k -= 2 {
		series = (series + 2/k) * square
	}
	cube := float64(square * s)
	cubeLost := math.FMA(square, s, -cube) + s*math.FMA(s, s, -square)
	third := cube / 1.5
	const ln2High = 0.693359375
	high := float64(n) * ln2High
	low := float64(n)*(math.Ln2-ln2High) + 2*sLost/(1-square) + cube*series +
		(math.FMA(-third, 1.5, cube)+cubeLost)/1.5
	for _, term := range [...]float64{2 * s, third} {
		sum := high + term
		high, low = sum, low+(high-sum+term)
	}
	high, low = high+low, high-(high+low)+low
	exponent := float64(high * b) // the conversions keep the compiler from fusing
	y := exp(exponent)
	return math.Copysign(y+y*(math.FMA(high, b, -exponent)+low*b), rough)
}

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
