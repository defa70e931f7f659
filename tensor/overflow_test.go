package tensor_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestPixelsAreCentredRightly(t *testing.T) {
	pixels := vectorOf[uint8](0, 128, 255)
	centred := vectorOf[float32](-1, 0, 127./128)
	expectClose(t, "by a number", pixels.SubScalar(128).DivScalar(128), centred)
	expectClose(t, "by a Scalar", pixels.Sub(tensor.Scalar(128)).DivScalar(128), centred)
	expectClose(t, "reversed", tensor.Scalar(128).Sub(pixels), vectorOf(128, 0, -127))
	expectClose(t, "compared", pixels.Lt(tensor.Scalar(300)), vectorOf(true, true, true))
	expectClose(t, "clamped", pixels.ClampMin(300), vectorOf(300, 300, 300))
	expect.Refused(t, "does not fit in uint8", func() { pixels.SubInPlace(tensor.Scalar(128)) })
	expect.Refused(t, "does not fit in uint8", func() { pixels.ClampInPlace(300, 400) })
	expectClose(t, "after the refusals", pixels, vectorOf[uint8](0, 128, 255))
}

func TestIndexArithmeticKeepsItsDType(t *testing.T) {
	expectClose(t, "int32",
		vectorOf[int32](1, 2).MulScalar(3).AddScalar(1).Neg(), vectorOf[int32](-4, -7))
	expectClose(t, "int8", vectorOf[int8](3, -11).Square().Neg(), vectorOf[int8](-9, -121))
	expect.Refused(t, "does not fit in int16", func() { vectorOf[int16](200).Square() })
	expectClose(t, "no upper bound",
		vectorOf(-1, 1<<24+1).Clamp(0, math.MaxInt64), vectorOf(0, 1<<24+1))
	expect.Refused(t, "pass tensor.Scalar(n)", func() { vectorOf(1).RemainderScalar(1<<61 - 1) })
	expect.Refused(t, "pass tensor.Scalar(n)", func() { vectorOf(1).AddScalar(1<<53 + 1) })
}

func TestItemRoundsNoInteger(t *testing.T) {
	for _, n := range []int64{1<<53 + 1, math.MaxInt64} {
		expect.Refused(t, "use ToSlice[int64]", func() { tensor.Scalar(n).Item() })
	}
	if got := tensor.Scalar(int64(1 << 60)).Item(); got != 1<<60 {
		t.Errorf("2^60 is %v", got)
	}
}

func TestOverflowIsFoundInAnyLayout(t *testing.T) {
	ids := tensor.Factory{DType: tensor.Int32}.Zeros(300, 300)
	ids.At(299, 1).Fill(math.MaxInt32)
	for _, x := range []*tensor.Tensor{ids, ids.T(), ids.Select(1, 1), ids.At(299, 1).Expand(3)} {
		expect.Refused(t, "does not fit in int32", func() { x.AddScalar(1) })
	}
	expectClose(t, "beside it", ids.Select(1, 0).AddScalar(1).Sum(), tensor.Scalar(300))
}

// Each op gives the exact result, and is refused only if the dtype of its result cannot hold that.
func TestScalarOpsNeverWrap(t *testing.T) {
	power := func(z, x, n *big.Int) *big.Int { return z.Exp(x, n, nil) }
	modulo := func(z, x, n *big.Int) *big.Int {
		if z.Mod(x, n); n.Sign() < 0 && z.Sign() != 0 {
			z.Add(z, n)
		}
		return z
	}
	numbers := []int64{1, -1, 2, -3, 128, -128, 300, 1 << 31, -1 << 31, 1<<53 - 1}
	ignoring := func(op func(T) T) func(T, float64) T {
		return func(x T, _ float64) T { return op(x) }
	}
	ops := []struct {
		name    string
		op      func(T, float64) T
		exact   func(z, x, n *big.Int) *big.Int
		numbers []int64
	}{
		{"AddScalar", T.AddScalar, (*big.Int).Add, numbers},
		{"SubScalar", T.SubScalar, (*big.Int).Sub, numbers},
		{"MulScalar", T.MulScalar, (*big.Int).Mul, append(numbers, 0)},
		{"AddScalarInPlace", T.AddScalarInPlace, (*big.Int).Add, numbers},
		{"SubScalarInPlace", T.SubScalarInPlace, (*big.Int).Sub, numbers},
		{"MulScalarInPlace", T.MulScalarInPlace, (*big.Int).Mul, numbers},
		{"RemainderScalar", T.RemainderScalar, modulo, numbers},
		{"PowScalar", T.PowScalar, power, []int64{0, 1, 2, 3, 31, 62, 63, 64, 301}},
		{"Square", ignoring(T.Square), power, []int64{2}},
		{"Neg", ignoring(T.Neg), (*big.Int).Mul, []int64{-1}},
		{"Abs", ignoring(T.Abs), func(z, x, _ *big.Int) *big.Int { return z.Abs(x) }, []int64{1}},
	}
	holds := func(dtype tensor.DType, v *big.Int) bool {
		return v.IsInt64() && tensor.ToSlice[int64](vectorOf(v.Int64()).To(dtype))[0] == v.Int64()
	}
	values := []int64{0, 1, -1, 2, -2, 127, -128, 128, 255, 46340, 46341, 3037000499, -3037000500, 1 << 21, -1 << 21,
		math.MaxInt32, math.MinInt32, 1<<62 - 1, 1 << 62, -1 << 62, math.MaxInt64, math.MinInt64}
	for _, c := range ops {
		for _, dtype := range []tensor.DType{tensor.Uint8, tensor.Int8, tensor.Int32, tensor.Int64} {
			for _, n := range c.numbers {
				resultType := c.op(tensor.Factory{DType: dtype}.Zeros(0), float64(n)).DType()
				for _, v := range values {
					if !holds(dtype, big.NewInt(v)) {
						continue
					}
					var got int64
					err := tensor.Try(func() {
						got = tensor.ToSlice[int64](c.op(vectorOf(v).To(dtype), float64(n)))[0]
					})
					want := c.exact(new(big.Int), big.NewInt(v), big.NewInt(n))
					if fits := holds(resultType, want); fits != (err == nil) || fits && got != want.Int64() {
						t.Errorf("%s of the %v %d and %d is %d (%v), want %v",
							c.name, dtype, v, n, got, err, want)
					}
				}
			}
		}
	}
}
