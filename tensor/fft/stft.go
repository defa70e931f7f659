package fft

import (
	"cmp"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// Frames says how STFT cuts a signal. All but Size is optional, with PyTorch's defaults.
type Frames struct {
	// Size is the number of samples in a frame: PyTorch's n_fft.
	Size int
	// Hop is the step from one frame to the next, by default Size/4.
	Hop int
	// Window weighs the samples of a frame, and is by default ones. A shorter one is centred.
	Window *tensor.Tensor
	Edges  Edges
	// Normalized divides the spectra by √Size.
	Normalized bool
	// TwoSided gives all Size frequencies even for a real signal, and has ISTFT return a complex one.
	TwoSided bool
}

// Edges says what lies beyond the ends of a signal.
type Edges uint8

// The first four centre frame t on sample t·Hop, and pad the signal as tensor.PadWith does.
// Unpadded starts frame t there, and is PyTorch's center=False.
const (
	Reflected Edges = iota
	Zeros
	Replicated
	Circular
	Unpadded
)

var padModes = [...]tensor.PadMode{
	Reflected: tensor.PadReflect, Zeros: tensor.PadZeros,
	Replicated: tensor.PadReplicate, Circular: tensor.PadCircular,
}

// settled checks f for the signal or spectra x, and fills in Hop and a Window of the full size.
func (f Frames) settled(x *tensor.Tensor) Frames {
	if f.Hop = cmp.Or(f.Hop, f.Size/4); f.Size < 1 || f.Hop < 1 || f.Edges > Unpadded {
		op.Refusef(x, "needs a positive Size and Hop, not %d and %d, and one of the Edges",
			f.Size, f.Hop)
	}
	like := x.Factory()
	like.DType = realFor(x.DType())
	switch w := f.Window; {
	case w == nil:
		f.Window = like.Ones(f.Size)
	case w.Rank() != 1 || w.Numel() == 0 || w.Numel() > f.Size:
		op.Failf(op.List(x, w), "the window must be a vector of 1 to %d elements", f.Size)
	default:
		if w.DType().IsComplex() {
			like.DType = complexFor(x.DType())
		}
		missing := f.Size - w.Numel()
		f.Window = w.To(like.DType).Pad(missing/2, missing-missing/2)
	}
	return f
}

// margin returns how many samples are added at each end.
func (f Frames) margin() int {
	if f.Edges == Unpadded {
		return 0
	}
	return f.Size / 2
}

func (f Frames) options() []Option {
	if f.Normalized {
		return []Option{Sizes(f.Size), Ortho()}
	}
	return []Option{Sizes(f.Size)}
}

// STFT returns the complex spectra [..., frequencies, frames] of overlapping frames of the signal
// x [..., samples]. A real signal with a real window has Size/2+1 frequencies.
func STFT(x *tensor.Tensor, f Frames) *tensor.Tensor {
	f = f.settled(x)
	if samples := x.Size(-1); samples+2*f.margin() < f.Size {
		op.Refusef(x, "%d samples do not fill a frame of %d", samples, f.Size)
	}
	if f.Edges != Unpadded {
		x = x.PadWith(padModes[f.Edges], f.margin(), f.margin())
	}
	frames := x.Unfold(-1, f.Size, f.Hop).Mul(f.Window)
	if f.TwoSided || frames.DType().IsComplex() {
		return FFT(frames, f.options()...).T()
	}
	return RFFT(frames, f.options()...).T()
}

// ISTFT returns the signal [..., length] whose STFT is closest to z [..., frequencies, frames]. A
// length of 0 gives all that the frames cover. The windows must leave no sample out.
func ISTFT(z *tensor.Tensor, f Frames, length int) *tensor.Tensor {
	f = f.settled(z)
	switch {
	case !z.DType().IsComplex() || z.Rank() < 2 || z.Size(-1) == 0 || length < 0:
		op.Refusef(z, "needs complex spectra [..., frequencies, frames] and a length from 0")
	case z.Size(-2) != f.Size && (f.TwoSided || z.Size(-2) != f.Size/2+1):
		op.Refusef(z, "%d frequencies do not come from frames of %d samples", z.Size(-2), f.Size)
	case f.Window.DType().IsComplex() && !f.TwoSided:
		op.Refusef(z, "a complex window gives a complex signal; set TwoSided")
	}
	invert, count := IRFFT, z.Size(-1)
	if f.TwoSided {
		invert = IFFT
	}
	end := f.Size + (count-1)*f.Hop - f.margin()
	if length > 0 {
		end = min(end+f.margin(), f.margin()+length)
	}
	sum := overlapAdd(invert(z.T(), f.options()...).Mul(f.Window), f.Hop).Slice(-1, f.margin(), end)
	weights := overlapAdd(f.Window.Square().Expand(count, -1), f.Hop).Slice(-1, f.margin(), end)
	if weights.Detach().Abs().LtScalar(1e-11).Any().Item() != 0 {
		op.Refusef(z, "the windows give some sample no weight; use a smaller Hop, "+
			"or a window that is not zero at its ends")
	}
	return fitted(sum.Div(weights), z.Rank()-2, cmp.Or(length, sum.Size(-1)))
}

// overlapAdd lays frames [..., count, size] hop apart and adds them up, perhaps with zeros after
// them. The result is cut into rows of hop samples. Piece j of each frame goes j rows further down.
func overlapAdd(frames *tensor.Tensor, hop int) *tensor.Tensor {
	count, pieces := frames.Size(-2), frames.Split(-1, hop)
	shape := append(frames.Shape()[:frames.Rank()-2], count+len(pieces)-1, hop)
	rows := frames.Factory().Zeros(shape...)
	for j, piece := range pieces {
		rows.Narrow(-2, j, count).Narrow(-1, 0, piece.Size(-1)).AddInPlace(piece)
	}
	return rows.Flatten(-2, -1)
}
