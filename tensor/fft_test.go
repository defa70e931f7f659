package tensor_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/fft"
)

func doubles(seed uint64) tensor.Factory {
	return tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(seed)}
}

func TestFourierTransformsAreTheirSums(t *testing.T) {
	for _, n := range []int{1, 2, 6, 13, 22, 64, 105} {
		x, k := doubles(1).Randn(3, n, 11), doubles(1).Arange(0, float64(n), 1)
		angles := k.Outer(k).MulScalar(-2 * math.Pi / float64(n))
		want := tensor.Polar(angles.OnesLike(), angles).MatMul(x)
		half, along := want.Narrow(1, 0, n/2+1), fft.Dims(1)
		for what, pair := range map[string][2]*tensor.Tensor{
			"FFT":   {fft.FFT(x, along), want},
			"rows":  {fft.FFT(x.T().Contiguous()).T(), want},
			"IFFT":  {fft.IFFT(want, along).Real(), x},
			"RFFT":  {fft.RFFT(x, along, fft.ScaleForward()), half.DivScalar(float64(n))},
			"IRFFT": {fft.IRFFT(half, along, fft.Sizes(n)), x},
			"2d":    {fft.IRFFT2(fft.RFFT2(x, fft.Ortho()), fft.Ortho(), fft.Sizes(-1, 11)), x},
		} {
			expectClose(t, fmt.Sprint(what, " of length ", n), pair[0], pair[1])
		}
	}
}

// Rows of single precision are laid side by side in vectors.
func TestManySignalsInSinglePrecision(t *testing.T) {
	x := doubles(3).Randn(3, 21, 14).Narrow(2, 2, 12)
	narrow := x.To(tensor.Float32).Pad(1, 0).Narrow(2, 1, 12) // whose rows start at odd places too
	for name, transform := range map[string]func(*tensor.Tensor, ...fft.Option) *tensor.Tensor{
		"FFT2": fft.FFT2, "RFFT": fft.RFFT, "IRFFT": fft.IRFFT,
	} {
		for _, signals := range []*tensor.Tensor{narrow, narrow.Clone()} {
			if !transform(signals).AllClose(transform(x), 0, 1e-4) {
				t.Errorf("%s differs from float64 for strides %v", name, signals.Strides())
			}
		}
	}
}

func TestOneSignalDoesNotDisturbItsNeighbours(t *testing.T) {
	x := doubles(2).Randn(9, 16).To(tensor.Float32)
	want := fft.RFFT(x).Slice(0, 1, tensor.End)
	x.At(0).Fill(math.NaN())
	if got := fft.RFFT(x).Slice(0, 1, tensor.End); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestISTFTUndoesSTFT(t *testing.T) {
	x := doubles(3).Randn(2, 50)
	for _, f := range []fft.Frames{
		{Size: 16, Window: fft.Hann(x.Factory(), 16)},
		{Size: 15, Hop: 4, Window: fft.Blackman(x.Factory(), 12), Edges: fft.Zeros, Normalized: true},
		{Size: 10, Hop: 8, Window: fft.Hamming(x.Factory(), 10), Edges: fft.Unpadded, TwoSided: true},
	} {
		expectClose(t, fmt.Sprint("frames of ", f.Size), fft.ISTFT(fft.STFT(x, f), f, 50).Real(), x)
		expect.NoError(t, grad.CheckSecondOrder(func(in ...*tensor.Tensor) *tensor.Tensor {
			return fft.ISTFT(fft.STFT(in[0], f).Square(), f, 0)
		}, x.At(0).Narrow(0, 0, 18)))
	}
}

func TestWindowsAndFrequencies(t *testing.T) {
	f := tensor.Factory{}
	expectClose(t, "Hann", fft.Hann(f, 4), vectorOf[float32](0, 0.5, 1, 0.5))
	expectClose(t, "one sample", fft.Hann(f, 1), vectorOf[float32](1))
	expectClose(t, "Hamming", fft.Hamming(f, 4), vectorOf[float32](0.08, 0.54, 1, 0.54))
	expectClose(t, "Blackman", fft.Blackman(f, 4), vectorOf[float32](0, 0.34, 1, 0.34))
	expectClose(t, "Bartlett", fft.Bartlett(f, 5), vectorOf[float32](0, 0.4, 0.8, 0.8, 0.4))
	expectClose(t, "Freq", fft.Freq(f, 5, 0.1), vectorOf[float32](0, 2, 4, -4, -2))
	expectClose(t, "an even Freq", fft.Freq(f, 4, 1), vectorOf[float32](0, 0.25, -0.5, -0.25))
	expectClose(t, "RFreq", fft.RFreq(f, 4, 1), vectorOf[float32](0, 0.25, 0.5))
}

func TestFourierMistakes(t *testing.T) {
	x := tensor.Ones(32)
	hann := fft.Frames{Size: 8, Window: fft.Hann(x.Factory(), 8), Edges: fft.Unpadded}
	expect.Refused(t, "RFFT(complex64[32] on cpu): needs a real tensor", func() { fft.RFFT(fft.FFT(x)) })
	expect.Refused(t, "cannot have 0 points", func() { fft.IRFFT(tensor.Ones(1)) })
	expect.Refused(t, "FFT2(float32[32] on cpu): dimension -2", func() { fft.FFT2(x) })
	expect.Refused(t, "do not fill a frame", func() { fft.STFT(tensor.Ones(7), hann) })
	expect.Refused(t, "some sample no weight", func() { fft.ISTFT(fft.STFT(x, hann), hann, 0) })
}
