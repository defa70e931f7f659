package ops

import (
	"math"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/fft"
)

func outputType(n node) tensor.DType {
	if dtype, given := n.DType("output_datatype"); given {
		return dtype
	}
	return tensor.Float32
}

// cosineWindow is the sum of the cosines of 0, 1 and 2 turns, by these weights.
func cosineWindow(n node, weights ...float64) run {
	dtype, periodic := outputType(n), n.Flag("periodic", true)
	return func(c call) {
		size := intIn(c, 0)
		period := float64(size - 1)
		if periodic {
			period++
		}
		angles := positions(c, size).To(tensor.Float64).MulScalar(2 * math.Pi / period)
		sum := angles.ZerosLike()
		for turns, weight := range weights {
			sum = sum.Add(angles.MulScalar(float64(turns)).Cos().MulScalar(weight))
		}
		c.Return(sum.To(dtype))
	}
}

func hammingWindow(n node) run {
	if n.Opset < 29 {
		return cosineWindow(n, 25.0/46, -21.0/46)
	}
	return cosineWindow(n, n.Float("alpha", 0.54), -n.Float("beta", 0.46))
}

// asSignal reads a last dimension of one as real numbers, and of two as complex ones.
func asSignal(x *tensor.Tensor) *tensor.Tensor {
	if x.Size(-1) == 1 {
		return x.Squeeze(-1)
	}
	return x.Contiguous().ViewAsComplex()
}

func asPairs(z *tensor.Tensor, dtype tensor.DType) *tensor.Tensor {
	if z.DType().IsComplex() {
		return z.ViewAsReal().To(dtype)
	}
	return z.Unsqueeze(-1).To(dtype)
}

func transformOf(inverse, oneSided bool) func(*tensor.Tensor, ...fft.Option) *tensor.Tensor {
	switch {
	case inverse && oneSided:
		return fft.IRFFT
	case inverse:
		return fft.IFFT
	case oneSided:
		return fft.RFFT
	}
	return fft.FFT
}

// dft goes forward in double precision, so that frequencies that cancel come out as zero. The
// inverse keeps its input's precision. ONNX's own results are computed in the same way.
func dft(n node) run {
	inverse, given := n.Flag("inverse", false), -2
	transform := transformOf(inverse, n.Flag("onesided", false))
	if n.Opset < 20 {
		given = n.Int("axis", 1)
	}
	return func(c call) {
		x, axis, size := widened(c.In(0)), append(c.Ints(2), given)[0], append(c.Ints(1), -1)[0]
		if !inverse {
			x = x.To(tensor.Float64)
		}
		z := transform(asSignal(x), fft.Dims(axisIn(x.Rank(), axis)), fft.Sizes(size))
		c.Return(asPairs(z, c.In(0).DType()))
	}
}

func stft(n node) run {
	oneSided := n.Flag("onesided", true)
	n.Fixed(2)
	return func(c call) {
		x := c.In(0).To(tensor.Float64)
		if x.Rank() == 2 { // as PyTorch exports a real signal
			x = x.Unsqueeze(2)
		}
		var frames *tensor.Tensor
		if signal, window := asSignal(x), c.Optional(2); window != nil {
			frames = signal.Unfold(1, window.Size(0), intIn(c, 1)).Mul(window)
		} else {
			frames = signal.Unfold(1, intIn(c, 3), intIn(c, 1))
		}
		if oneSided && frames.Size(2) <= 64 && !frames.DType().IsComplex() {
			c.Return(shortSpectra(c, frames).To(c.In(0).DType()))
			return
		}
		c.Return(asPairs(transformOf(false, oneSided)(frames), c.In(0).DType()))
	}
}

// shortSpectra is RFFT as pairs, by one matrix product. Unlike RFFT it leaves rounding errors in
// an empty bin, as ONNX Runtime does. Vocoders rely on those when they divide one part by the
// other.
func shortSpectra(c call, frames *tensor.Tensor) *tensor.Tensor {
	size := frames.Size(-1)
	turns := positions(c, size).Unsqueeze(1).Mul(positions(c, size/2+1))
	angles := turns.To(tensor.Float64).MulScalar(-2 * math.Pi / float64(size))
	waves := tensor.Stack(2, angles.Cos(), angles.Sin()).Flatten(1, 2)
	return frames.MatMul(waves).Unflatten(-1, size/2+1, 2)
}

// melWeightMatrix has triangles whose corners are whole frequency bins.
func melWeightMatrix(n node) run {
	dtype := outputType(n)
	n.Fixed(3, 4)
	return func(c call) {
		bands, length, rate := intIn(c, 0), intIn(c, 1), c.In(2).Item()
		low, high := math.Log1p(c.In(3).Item()/700), math.Log1p(c.In(4).Item()/700)
		mels := positions(c, bands+2).To(tensor.Float64).MulScalar((high - low) / float64(bands+2)).AddScalar(low)
		corners := mels.Expm1().MulScalar(700 * float64(length+1) / rate).Floor()
		left, peak := corners.Narrow(0, 0, bands), corners.Narrow(0, 1, bands)
		right := corners.Narrow(0, 2, bands)
		bins := positions(c, length/2+1).Unsqueeze(1)
		rising, falling := bins.Sub(left).Div(peak.Sub(left)), right.Sub(bins).Div(right.Sub(peak))
		c.Return(tensor.Where(bins.Lt(peak), rising, falling).MaskedFill(bins.Eq(peak), 1).ClampMin(0).To(dtype))
	}
}

func init() {
	define("HannWindow", 17, 1, 1, func(n node) run { return cosineWindow(n, 0.5, -0.5) })
	define("BlackmanWindow", 17, 1, 1, func(n node) run {
		return cosineWindow(n, 0.42, -0.5, 0.08)
	})
	define("HammingWindow", 17, 1, 1, hammingWindow)
	define("DFT", 17, 3, 1, dft)
	define("STFT", 17, 4, 1, stft)
	define("MelWeightMatrix", 17, 5, 1, melWeightMatrix)
}
