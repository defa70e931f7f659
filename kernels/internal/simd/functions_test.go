package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A function is a routine with the ulps by which it may differ from its twin, in float32 and in
// float64. In float64 the twin has errors of its own, and more so near a zero: those are absolute.
type function[T Float] struct {
	run      func(dst, a, b []T)
	ulps     [2]float64
	absolute float64
}

func functions[T Float]() map[string]function[T] {
	of2 := func(run func(dst, a, b []T), ulps32, ulps64 float64) function[T] {
		return function[T]{run: run, ulps: [2]float64{ulps32, ulps64}}
	}
	of1 := func(run func(dst, x []T), ulps32, ulps64 float64) function[T] {
		return of2(func(dst, a, _ []T) { run(dst, a) }, ulps32, ulps64)
	}
	nearZero := func(f function[T]) function[T] {
		f.absolute = 3e-16
		return f
	}
	all := map[string]function[T]{
		"Abs": of1(Abs, 0, 0), "Sign": of1(Sign, 0, 0), "Floor": of1(Floor, 0, 0),
		"Ceil": of1(Ceil, 0, 0), "Round": of1(Round, 0, 0), "Trunc": of1(Trunc, 0, 0),
		"Cube": of1(Cube, 1, 0), "Rsqrt": of1(Rsqrt, 1, 0), "CopySign": of2(CopySign, 0, 0),
		"Fmod": of2(Fmod, 0, 0), "Remainder": of2(Remainder, 0, 0),
		"FloorDivide": of2(FloorDivide, 0, 1), "Hypot": of2(Hypot, 1, 2),
		"Pow": of2(Pow, 1, 3),
		"Exp": of1(Exp, 1, 2), "Exp2": of1(Exp2, 1, 2), "Expm1": of1(Expm1, 2, 2),
		"Log": of1(Log, 1, 1), "Log2": of1(Log2, 1, 2), "Log10": of1(Log10, 2, 2),
		"Log1p": of1(Log1p, 1, 2), "Erfc": of1(Erfc, 5, 6), "Erfinv": of1(Erfinv, 3, 8),
		"Sin": nearZero(of1(Sin, 1, 2)), "Cos": nearZero(of1(Cos, 1, 2)),
		"Tan":  of1(Tan, 3, 1e3), // math.Tan is that far off beside a pole
		"Asin": of1(Asin, 2, 3), "Acos": of1(Acos, 1, 2),
		"Atan": of1(Atan, 2, 2), "Atan2": of2(Atan2, 2, 3),
		"Sinh": of1(Sinh, 2, 3), "Cosh": of1(Cosh, 1, 3),
		"Asinh": of1(Asinh, 2, 3), "Acosh": of1(Acosh, 2, 3), "Atanh": of1(Atanh, 2, 3),
		"Bounded":       of1(func(dst, x []T) { Bounded(dst, x, 3, 1, 6, 0.3) }, 0, 0),
		"Lgamma":        of1(Lgamma, 1, 0),
		"Digamma":       {run: polygammaOf[T](0), ulps: [2]float64{1, 8}, absolute: 2e-15},
		"Trigamma":      of2(polygammaOf[T](1), 1, 8),
		"Leaky":         of2(func(dst, a, b []T) { Leaky(dst, a, b, 0.3) }, 0, 0),
		"Between":       of2(func(dst, a, b []T) { Between(dst, a, b, -0.5, 2) }, 0, 0),
		"Lerp":          of2(func(dst, a, b []T) { Lerp(dst, a, b, 0.3) }, 0, 0),
		"ClampOr":       of1(func(dst, x []T) { ClampOr(dst, x, 7, -3, 2) }, 0, 0),
		"Huber":         of2(func(dst, a, b []T) { Huber(dst, a, b, -2, 2) }, 0, 0),
		"HardswishGrad": of2(HardswishBackward, 0, 0),
		"IfEqual":       of2(func(dst, a, b []T) { IfEqual(dst, a, b, b, a) }, 0, 0),
		"IfLess":        of2(func(dst, a, b []T) { IfLess(dst, a, b, a, b) }, 0, 0),
		"IfLessOrEqual": of2(func(dst, a, b []T) { IfLessOrEqual(dst, a, b, a, b) }, 0, 0),
	}
	if !Is32[T]() { // TestElementwiseMatchesTwin has these in float32
		all["Add"], all["Div"], all["Sqrt"] = of2(Add, 0, 0), of2(Div, 0, 0), of1(Sqrt, 0, 0)
		all["MulAdd"] = of2(func(dst, a, b []T) { MulAdd(dst, a, b, a) }, 0, 0)
		all["MulScalar"] = of1(func(dst, x []T) { MulScalar(dst, x, 0.3) }, 0, 0)
		all["Tanh"], all["Erf"], all["Sigmoid"] = of1(Tanh, 0, 3), of1(Erf, 0, 2), of1(Sigmoid, 0, 4)
		all["Silu"], all["Gelu"] = nearZero(of1(Silu, 0, 4)), nearZero(of1(Gelu, 0, 6))
		all["GeluTanh"] = nearZero(of1(GeluTanh, 0, 4))
		for name, run := range map[string]func(dst, g, x []T){
			"SiluBackward": SiluBackward[T], "GeluBackward": GeluBackward[T],
			"GeluTanhBackward": GeluTanhBackward[T],
		} {
			all[name] = nearZero(of1(func(dst, x []T) {
				run(dst, slices.Repeat([]T{-0.5}, len(dst)), x)
			}, 0, 4))
		}
	}
	return all
}

func polygammaOf[T Float](order T) func(dst, a, _ []T) {
	return func(dst, a, _ []T) { Polygamma(dst, a, slices.Repeat([]T{order}, len(dst))) }
}

// ulpsApart is infinite between zeros of two signs, and between a NaN or an infinity and another value.
func ulpsApart[T Float](got, want T) float64 {
	a, b := float64(got), float64(want)
	switch {
	case sameBits(got, want):
		return 0
	case a == b || math.IsNaN(a-b) || math.IsInf(a-b, 0):
		return math.Inf(1)
	case Is32[T]():
		_, exponent := math.Frexp(max(math.Abs(b), 0x1p-126))
		return math.Ldexp(math.Abs(a-b), 24-exponent)
	}
	_, exponent := math.Frexp(max(math.Abs(b), 0x1p-1022))
	return math.Ldexp(math.Abs(a-b), 53-exponent)
}

// hardPairs has all pairs of special values, and n pairs of each kind: any bits, and many scales.
func hardPairs[T Float](n int) (a, b []T) {
	special := []float64{2, -2, 3, -3, 0.5, -0.5, 2.5, 0.999999, 1.000001, 89.3, 10, 26.5, 709.7,
		710.3, -745, 1e-310, -5e-324, 1e300, math.MaxFloat64, math.Pi, math.Pi / 2, 1e6, 1e7, 1e15}
	for _, v := range specialValues {
		special = append(special, float64(v))
	}
	for _, x := range special {
		for _, y := range special {
			a, b = append(a, T(x)), append(b, T(y))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	anyBits := func() T {
		if Is32[T]() {
			return T(math.Float32frombits(random.Uint32()))
		}
		return T(math.Float64frombits(random.Uint64()))
	}
	for range n {
		a, b = append(a, anyBits()), append(b, anyBits())
		for _, scale := range []float64{0.3, 1, 4, 30, 300} {
			a, b = append(a, T(scale*random.NormFloat64())), append(b, T(9*random.NormFloat64()))
		}
	}
	return a, b
}

func TestFunctionsMatchTwins(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		checkFunctions[float32](t, 0)
		checkFunctions[float64](t, 1)
	})
}

func checkFunctions[T Float](t *testing.T, precision int) {
	a, b := hardPairs[T](300)
	for name, f := range functions[T]() {
		got, want := make([]T, len(a)), make([]T, len(a))
		f.run(got, a, b)
		if Path() != Go {
			onTwin(func() { f.run(want, a, b) })
			for i := range got {
				near := got[i] != want[i] &&
					math.Abs(float64(got[i]-want[i])) <= f.absolute*float64(precision)
				if apart := ulpsApart(got[i], want[i]); apart > f.ulps[precision] && !near {
					t.Errorf("%s(%g, %g) = %g in %[4]T, want %g (%g ulps)",
						name, a[i], b[i], got[i], want[i], apart)
					break
				}
			}
		}
		for n := range 40 { // in place, at another position and between sentinels
			from, fence := len(a)-n, slices.Repeat([]T{123}, 17)
			all := slices.Concat(fence, a[from:], fence)
			f.run(all[len(fence):][:n], all[len(fence):], b[from:])
			if !slices.EqualFunc(all, slices.Concat(fence, got[from:], fence), sameBits) {
				t.Fatalf("%s of the last %d elements differs, or writes outside them", name, n)
			}
		}
	}
}

// The values are mpmath's.
func TestPowIsPrecise(t *testing.T) {
	cases := [][3]float64{
		{1.41, 2000.5, 3.257128308228427e+298},
		{0.71, 1999.0, 4.628487438708991e-298},
		{1.0000001, 6000000000.0, 3.7729084337523737e+260},
		{1e-300, -0.77, 1.0000000000000123e+231},
		{-3.3, 501, -5.963261835657372e+259},
		{7.5, -360.25, 5.74354283e-316},
	}
	onEachPath(t, func(t *testing.T) {
		for _, c := range cases {
			got := []float64{0}
			if Pow(got, c[:1], c[1:]); ulpsApart(got[0], c[2]) > 2 {
				t.Errorf("Pow(%v, %v) = %v, want %v", c[0], c[1], got[0], c[2])
			}
		}
	})
}

func TestWholeResultsAreExact(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		checkWholeResults[float32](t, 10)
		checkWholeResults[float64](t, 22)
	})
}

// checkWholeResults takes the highest power of ten that T holds exactly.
func checkWholeResults[T Float](t *testing.T, highest int) {
	for n := range highest + 1 {
		got, whole := make([]T, 4), []T{T(n)}
		Log10(got[0:1], []T{T(math.Pow10(n))})
		Log2(got[1:2], []T{T(int(1) << n)})
		Exp2(got[2:3], whole)
		Pow(got[3:4], []T{10}, whole)
		if want := []T{T(n), T(n), T(int(1) << n), T(math.Pow10(n))}; !slices.Equal(got, want) {
			t.Errorf("Log10, Log2, Exp2 and Pow give %v, want %v", got, want)
		}
	}
}

// The values are mpmath's.
func TestPolygamma(t *testing.T) {
	for _, c := range [][3]float64{
		{0.3, 0, -3.502524222200133},
		{25.5, 0, 3.2189424728839198},
		{-2.25, 0, 4.158583564657972},
		{0.01, 1, 10001.621213528313},
		{7.0, 1, 0.15354517795933756},
		{-3.7, 1, 14.84242186412428},
		{1.5, 2, -0.82879664423432},
		{-0.2, 2, 245.56988429157832},
		{40.0, 5, 2.4938943509996704e-07},
	} {
		got := []float64{0}
		if Polygamma(got, c[:1], c[1:]); ulpsApart(got[0], c[2]) > 8 {
			t.Errorf("Polygamma(%v, %v) = %v, want %v", c[0], c[1], got[0], c[2])
		}
	}
}
