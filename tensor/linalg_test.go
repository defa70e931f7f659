package tensor_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/fft"
	"github.com/strut/strut/tensor/linalg"
)

func TestFactorsGiveBackTheirMatrix(t *testing.T) {
	for _, shape := range [][]int{{2, 5, 3}, {3, 5}, {4, 4}, {3, 0}, {8, 40, 30}} {
		a := doubles(4).Randn(shape...)
		for _, mode := range []linalg.Mode{linalg.Reduced, linalg.Complete} {
			q, r := linalg.QR(a, mode)
			u, s, vh := linalg.SVD(a, mode)
			k := s.Size(-1)
			expectClose(t, "QR", q.MatMul(r.Triu(0)), a)
			expectClose(t, "SVD", u.Narrow(-1, 0, k).Mul(s.Unsqueeze(-2)).MatMul(vh.Narrow(-2, 0, k)), a)
			expectClose(t, "SVDVals", linalg.SVDVals(a), s)
			for _, factor := range []*tensor.Tensor{q, u, vh.T()} {
				gram := factor.T().MatMul(factor)
				expectClose(t, "orthogonality", gram, a.Factory().Eye(gram.Size(-1)).Expand(gram.Shape()...))
			}
		}
	}
}

func TestLinalgDerivatives(t *testing.T) {
	type T = *tensor.Tensor
	for name, fn := range map[string]func(a T) T{
		"SVD":       func(a T) T { u, s, vh := linalg.SVD(a, linalg.Reduced); return u.Mul(s.Exp()).MatMul(vh) },
		"QR":        func(a T) T { q, r := linalg.QR(a, linalg.Reduced); return q.Sin().MatMul(r) },
		"Eigh":      func(a T) T { s, v := linalg.Eigh(a.MatMul(a.T())); return v.Square().Mul(s) },
		"LstSq":     func(a T) T { return linalg.LstSq(a, a.Select(1, 0).Sin()) },
		"SLogDet":   func(a T) T { _, log := linalg.SLogDet(a.Narrow(0, 0, 2).Narrow(1, 0, 2)); return log },
		"MatrixExp": func(a T) T { return linalg.MatrixExp(a.MatMul(a.T().Cos())) },
		"CDist":     func(a T) T { return linalg.CDist(a, a.Cos().Repeat(13, 1), 2).Sum(1) },
	} {
		for _, a := range []T{doubles(5).Randn(3, 2), doubles(6).Randn(2, 3)} {
			if err := grad.CheckSecondOrder(func(in ...T) T { return fn(in[0]) }, a); err != nil {
				t.Errorf("%s of %v: %v", name, a.Shape(), err)
			}
		}
	}
}

func TestSidesShareATriangle(t *testing.T) {
	a, b := doubles(7).Randn(2, 3, 3).AddScalar(4).Tril(0), doubles(8).Randn(2, 4, 1, 3, 2)
	solve := func(in ...*tensor.Tensor) *tensor.Tensor {
		return linalg.SolveTriangular(in[0], in[1], linalg.Lower)
	}
	expectClose(t, "a·x", a.MatMul(solve(a, b)), b.Expand(2, 4, 2, 3, 2))
	expect.NoError(t, grad.Check(solve, a, b))
}

func TestLinalgAtExtremes(t *testing.T) {
	turns := tensor.FromSlice([]float64{0, 1000, -1000, 0, 0, 1e-9, 0, 0}, 2, 2, 2)
	sin, cos := math.Sincos(1000)
	expectClose(t, "MatrixExp", linalg.MatrixExp(turns),
		tensor.FromSlice([]float64{cos, sin, -sin, cos, 1, 1e-9, 0, 1}, 2, 2, 2))
	expectClose(t, "LstSq of a singular matrix",
		linalg.LstSq(tensor.Ones(3, 2), vectorOf[float32](1, 2, 3)), vectorOf[float32](1, 1))
	sign, log := linalg.SLogDet(tensor.Stack(0, tensor.Ones(3, 3), tensor.Eye(3).MulScalar(-1e30)))
	expectClose(t, "the sign", sign, vectorOf[float32](0, -1))
	expectClose(t, "the logarithm", log, vectorOf(float32(math.Inf(-1)), 90*math.Ln10))

	equalValues := tensor.Eye(3).RequireGrad()
	expect.NoError(t, grad.Backward(linalg.NuclearNorm(equalValues).Add(linalg.Pinv(equalValues).Sum())))
	expectClose(t, "the gradient at equal singular values", equalValues.Grad(), tensor.Eye(3).SubScalar(1))
}

func TestLinalgMistakes(t *testing.T) {
	broken := tensor.Ones(2, 3, 3)
	broken.At(1, 2, 0).Fill(math.NaN())
	expect.Refused(t, "SVD(float64[2 3 3] on cpu): matrix 1 holds NaN", func() {
		linalg.SVD(broken, linalg.Reduced)
	})
	expect.Refused(t, "matrix 1 holds NaN", func() { linalg.MatrixExp(broken) })
	expect.Refused(t, "matrix 0 is singular", func() {
		linalg.SolveTriangular(tensor.Zeros(2, 2), tensor.Ones(2, 1), linalg.Lower)
	})
	q, _ := linalg.QR(doubles(7).Randn(3, 2).RequireGrad(), linalg.Complete)
	expect.Error(t, grad.Backward(q.Sum()), "have no derivative")
}

func TestMisuseOfFFTAndLinalgIsNeverARuntimeError(t *testing.T) {
	type T = *tensor.Tensor
	transform := func(op func(T, ...fft.Option) T) reflect.Value {
		return reflect.ValueOf(func(x T, sizes, dims []int) T {
			return op(x, fft.Sizes(sizes...), fft.Dims(dims...))
		})
	}
	of := reflect.ValueOf
	for name, op := range map[string]reflect.Value{
		"FFT": transform(fft.FFT), "RFFT2": transform(fft.RFFT2), "IRFFTN": transform(fft.IRFFTN),
		"STFT": of(fft.STFT), "ISTFT": of(fft.ISTFT), "Shift": of(fft.Shift),
		"Freq": of(fft.Freq), "Hann": of(fft.Hann),
		"SVD": of(linalg.SVD), "SVDVals": of(linalg.SVDVals), "Eigh": of(linalg.Eigh),
		"LstSq": of(linalg.LstSq), "PinvWithin": of(linalg.PinvWithin), "SLogDet": of(linalg.SLogDet),
		"SolveTriangular": of(linalg.SolveTriangular), "MatrixExp": of(linalg.MatrixExp),
		"MatrixNorm": of(linalg.MatrixNorm), "CDist": of(linalg.CDist), "Cross": of(linalg.Cross),
		"Kron": of(linalg.Kron), "TensorDot": of(linalg.TensorDot), "QR": of(linalg.QR),
	} {
		for seed := range uint64(300) {
			v := &inventor{Rand: rand.New(rand.NewPCG(seed, 8)), wild: true}
			if _, refusal := invoke(op, v.arguments(op)); refusal != nil && !namesAnOp(refusal) {
				t.Fatalf("%s is refused without the op's name: %v", name, refusal)
			}
		}
	}
}
