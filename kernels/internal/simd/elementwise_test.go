package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// onEachPath runs test once for each path that the processor has.
func onEachPath(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	defer func(chosen InstructionSet) { path = chosen }(path)
	for _, path = range Paths() {
		t.Run(path.String(), test)
	}
}

// fenced copies values between two runs of sentinels, and fails the test at its end
// if one has changed.
func fenced(t *testing.T, values []float32) []float32 {
	const sentinel = -12345.678
	fence := slices.Repeat([]float32{sentinel}, 19)
	all := slices.Concat(fence, values, fence)
	t.Cleanup(func() {
		if !slices.Equal(all[:len(fence)], fence) || !slices.Equal(all[len(all)-len(fence):], fence) {
			t.Errorf("wrote outside a slice of %d", len(values))
		}
	})
	return all[len(fence):][:len(values):len(values)]
}

func normals(seed uint64, n int, scale float64) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 1)), make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64() * scale)
	}
	return values
}

var (
	inf, nan      = float32(math.Inf(1)), float32(math.NaN())
	specialValues = []float32{
		0, float32(math.Copysign(0, -1)), 1, -1, inf, -inf, nan,
		math.MaxFloat32, -math.MaxFloat32, 0x1p-126, 1e-40, -1e-40,
		0x1p-149, 1e-20, 1e20, -1e20, 88.7, 88.8, -87.4, -100, -103.9, -104.1,
	}
)

func sameBits[T Float](a, b T) bool {
	return math.Float64bits(float64(a)) == math.Float64bits(float64(b)) ||
		math.IsNaN(float64(a)) && math.IsNaN(float64(b))
}

// A tolerance of zero asks for the same bits.
type tolerance struct{ ulps, absolute float64 }

func (tol tolerance) allows(got, want float32) bool {
	if sameBits(got, want) {
		return true
	}
	if tol == (tolerance{}) || math.IsInf(float64(want), 0) {
		return false
	}
	_, exponent := math.Frexp(max(math.Abs(float64(want)), 0x1p-126))
	return math.Abs(float64(got)-float64(want)) <= math.Ldexp(tol.ulps, exponent-24)+tol.absolute
}

type elementwise func(dst, a, b []float32)

func unary(f func(dst, x []float32)) elementwise { return func(dst, a, _ []float32) { f(dst, a) } }

// withScalar takes the scalar from the start of b.
func withScalar(f func(dst, x []float32, s float32)) elementwise {
	return func(dst, a, b []float32) { f(dst, a, b[0]) }
}

func backward(f func(dst, g, x []float32)) elementwise {
	return func(dst, a, _ []float32) { f(dst, slices.Repeat([]float32{-0.5}, len(a)), a) }
}

var (
	exact        = tolerance{}
	eitherZero   = tolerance{ulps: 0.5}
	flushed      = 1e-35 // a denormal times the largest factor it meets
	elementwises = map[string]struct {
		run elementwise
		tolerance
	}{
		"Add": {Add[float32], exact}, "Sub": {Sub[float32], exact}, "Mul": {Mul[float32], exact}, "Div": {Div[float32], exact},
		"Maximum": {Maximum[float32], eitherZero}, "Minimum": {Minimum[float32], eitherZero},
		"AddScalar": {withScalar(AddScalar), exact}, "MulScalar": {withScalar(MulScalar), exact},
		"DivScalar": {withScalar(DivScalar), exact},
		"ScalarDiv": {withScalar(ScalarDiv), exact}, "Sqrt": {unary(Sqrt), exact},
		"MaximumScalar": {withScalar(MaximumScalar), eitherZero},
		"MinimumScalar": {withScalar(MinimumScalar), eitherZero},
		"Fill":          {func(dst, _, b []float32) { Fill(dst, b[0]) }, exact},
		"Below":         {func(dst, a, b []float32) { Below(dst, a, b[0], 3) }, exact},
		"ScaleShift":    {func(dst, a, b []float32) { ScaleShift(dst, a, b[0], 0.3) }, tolerance{ulps: 1}},
		"MulAdd":        {func(dst, a, b []float32) { MulAdd(dst, a, b, a) }, tolerance{ulps: 1}},
		"Axpy":          {func(dst, a, b []float32) { copy(dst, a); Axpy(dst, b, 0.3) }, tolerance{ulps: 1}},
		"MarkLargest":   {func(dst, a, b []float32) { copy(dst, a); MarkLargest(dst, a, b, 3) }, exact},
		"Relu":          {unary(Relu), eitherZero}, "ReluBackward": {ReluBackward[float32], exact},

		"Standardize":         {func(dst, a, b []float32) { Standardize(dst, a, 0.3, b[0]) }, exact},
		"StandardizeBackward": {func(dst, a, b []float32) { StandardizeBackward(dst, a, b, 0.3, 0.5, 0.7) }, tolerance{1, flushed}},
		"SoftmaxBackward":     {func(dst, a, _ []float32) { SoftmaxBackward(dst, a, a, 0.3, 0.7) }, tolerance{1, flushed}},
		"ScaledExp":           {func(dst, a, _ []float32) { ScaledExp(dst, a, 2.5, 0.5, 0.25) }, tolerance{2, flushed}},

		"Exp":     {unary(Exp), tolerance{ulps: 1}},
		"Log":     {unary(Log), tolerance{ulps: 1}},
		"Tanh":    {unary(Tanh), tolerance{2, flushed}},
		"Erf":     {unary(Erf), tolerance{2, flushed}},
		"Sigmoid": {unary(Sigmoid), tolerance{2, flushed}},
		"Silu":    {unary(Silu), tolerance{3, flushed}},
		"Gelu":    {unary(Gelu), tolerance{6, flushed}},
		// Left of zero, the rounding of the cubic decides the last bits of a result near zero.
		"GeluTanh":        {unary(GeluTanh), tolerance{3, 5e-8}},
		"TanhBackward":    {backward(TanhBackward), tolerance{1, flushed}},
		"SigmoidBackward": {backward(SigmoidBackward), tolerance{1, flushed}},
		// These three are differences that pass through zero.
		"SiluBackward":     {backward(SiluBackward), tolerance{3, 5e-8}},
		"GeluBackward":     {backward(GeluBackward), tolerance{3, 5e-8}},
		"GeluTanhBackward": {backward(GeluTanhBackward), tolerance{3, 5e-8}},
	}
)

func TestElementwiseMatchesTwin(t *testing.T) {
	anyBits := make([]float32, 4000)
	for i := range anyBits {
		anyBits[i] = math.Float32frombits(uint32(i) * 0x9e3779b9)
	}
	inputs := slices.Concat(specialValues, anyBits,
		normals(1, 4000, 1), normals(2, 4000, 5), normals(3, 1000, 50))
	pairs := [][2][]float32{{inputs, normals(4, len(inputs), 3)}}
	for _, s := range specialValues {
		pairs = append(pairs,
			[2][]float32{specialValues, slices.Repeat([]float32{s}, len(specialValues))})
	}
	onEachPath(t, func(t *testing.T) {
		for name, f := range elementwises {
			for _, pair := range pairs {
				a, b := pair[0], pair[1]
				got, want := make([]float32, len(a)), make([]float32, len(a))
				f.run(got, a, b)
				onTwin(func() { f.run(want, a, b) })
				for i := range got {
					if !f.allows(got[i], want[i]) {
						t.Errorf("%s(%g, %g) = %g, want %g", name, a[i], b[i], got[i], want[i])
						break
					}
				}
			}
		}
	})
}

func onTwin(f func()) {
	defer func(chosen InstructionSet) { path = chosen }(path)
	path = Go
	f()
}

func TestElementwiseIgnoresPositionAndStaysInBounds(t *testing.T) {
	a, b := normals(5, 70, 2), slices.Repeat([]float32{0.7}, 70)
	onEachPath(t, func(t *testing.T) {
		for name, f := range elementwises {
			whole := make([]float32, len(a))
			f.run(whole, a, b)
			for start := range len(a) + 1 {
				apart, inPlace := fenced(t, make([]float32, len(a)-start)), fenced(t, a[start:])
				f.run(apart, a[start:], b)
				f.run(inPlace, inPlace, b)
				if !slices.EqualFunc(apart, whole[start:], sameBits) ||
					!slices.EqualFunc(inPlace, apart, sameBits) {
					t.Fatalf("%s changes when it starts at element %d", name, start)
				}
			}
		}
	})
}

// The twins are the reference above, so those with a formula of their own are held to
// PyTorch's float64 results.
func TestKnownValues(t *testing.T) {
	known := map[string][2]float32{
		"Sigmoid": {0.182425524, 0.622459331}, "Silu": {-0.273638286, 0.311229666},
		"Gelu": {-0.100210802, 0.345731231}, "GeluTanh": {-0.100428423, 0.345714010},
		"TanhBackward": {0.625, -0.375}, "SigmoidBackward": {1.875, -0.125},
		"SiluBackward": {0.020647077, -0.369980594}, "GeluBackward": {0.063734596, -0.433747562},
		"GeluTanhBackward": {0.063855397, -0.433684952},
		"Relu":             {0, 0.5}, "ReluBackward": {0, 0.5}, "Axpy": {-1.8, 1.1}, "Below": {3, 0},
	}
	onEachPath(t, func(t *testing.T) {
		for name, want := range known {
			got := make([]float32, 2)
			elementwises[name].run(got, []float32{-1.5, 0.5}, []float32{-1, 2})
			if !slices.EqualFunc(got, want[:], tolerance{absolute: 2e-7}.allows) {
				t.Errorf("%s(-1.5, 0.5) = %v, want %v", name, got, want)
			}
		}
	})
}

func TestFlushingEndsWithTheCall(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		x := []float32{1e-30}
		Tanh(x, x)
		if product := x[0] * 1e-10; math.Float32bits(product) == 0 {
			t.Error("denormals are still flushed")
		}
	})
}

func TestShortOperandPanics(t *testing.T) {
	defer func() {
		if got, want := recover(), "Add: an operand is shorter than dst"; got != want {
			t.Errorf("recovered %v, want %s", got, want)
		}
	}()
	Add(make([]float32, 9), make([]float32, 9), make([]float32, 8, 9))
}
