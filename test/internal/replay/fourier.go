package replay

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/fft"
)

// transform binds a Fourier transform whose sizes are the argument of that name.
func transform(op func(T, ...fft.Option) T, sizes string) binding {
	return func(a *arguments) any {
		options := []fft.Option{fft.Sizes(a.ints(sizes)...), fft.Dims(a.ints("dim")...)}
		if !a.isNone("norm") {
			options = append(options, choice(a, "norm", map[string][]fft.Option{
				"backward": nil, "ortho": {fft.Ortho()}, "forward": {fft.ScaleForward()},
			})...)
		}
		return op(a.input(), options...)
	}
}

func frames(a *arguments) fft.Frames {
	f := fft.Frames{
		Size: a.int("n_fft"), Hop: a.intOr("hop_length", 0), Window: a.tensor("window"),
		Normalized: a.flag("normalized"),
	}
	if !a.isNone("pad_mode") {
		f.Edges = choice(a, "pad_mode", map[string]fft.Edges{
			"reflect": fft.Reflected, "constant": fft.Zeros,
			"replicate": fft.Replicated, "circular": fft.Circular,
		})
	}
	if !a.flagOr("center", true) {
		f.Edges = fft.Unpadded
	}
	return f
}

var fourierOps = map[string]binding{
	"fft": transform(fft.FFT, "n"), "ifft": transform(fft.IFFT, "n"),
	"rfft": transform(fft.RFFT, "n"), "irfft": transform(fft.IRFFT, "n"),
	"fft2": transform(fft.FFT2, "s"), "ifft2": transform(fft.IFFT2, "s"),
	"rfft2": transform(fft.RFFT2, "s"), "irfft2": transform(fft.IRFFT2, "s"),
	"fftn": transform(fft.FFTN, "s"), "ifftn": transform(fft.IFFTN, "s"),
	"rfftn": transform(fft.RFFTN, "s"), "irfftn": transform(fft.IRFFTN, "s"),

	"fftshift":  func(a *arguments) any { return fft.Shift(a.input(), a.ints("dim")...) },
	"ifftshift": func(a *arguments) any { return fft.IShift(a.input(), a.ints("dim")...) },
	"stft": func(a *arguments) any {
		f := frames(a)
		f.TwoSided = !a.flagOr("onesided", true)
		z := fft.STFT(a.input(), f)
		if !a.flagOr("return_complex", true) {
			return z.ViewAsReal()
		}
		return z
	},
	"istft": func(a *arguments) any {
		a.raw("onesided") // which the number of frequencies shows
		f := frames(a)
		f.TwoSided = a.flag("return_complex")
		if length := a.intOr("win_length", f.Size); f.Window == nil {
			f.Window = tensor.Factory{Device: a.device}.Ones(length)
		}
		return fft.ISTFT(a.input(), f, a.intOr("length", 0))
	},
}
