// Package mel computes the log-mel spectrogram that Whisper reads. It imports no audio decoder.
package mel

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/strut/strut/tensor"
)

// Config describes a spectrogram. Its JSON names are those of preprocessor_config.json.
type Config struct {
	Bands int `json:"feature_size"`
	Rate  int `json:"sampling_rate"`
	// A frame has Window samples, and starts Hop samples after the one before.
	Window int `json:"n_fft"`
	Hop    int `json:"hop_length"`
	// Sound shorter than Seconds is made that long, with samples of the value Padding.
	Seconds int     `json:"chunk_length"`
	Padding float32 `json:"padding_value"`
	// Dither is the standard deviation of noise that is added to the samples.
	Dither float64 `json:"dither"`
}

// Whisper returns the settings of the Whisper models before large-v3, which has 128 bands.
func Whisper() Config { return Config{Bands: 80, Rate: 16000, Window: 400, Hop: 160, Seconds: 30} }

// Check returns an error if the sizes make no sense.
func (c Config) Check() error {
	tooLarge := max(c.Bands, c.Window, c.Seconds) > 1<<14 || c.Rate > 1<<20
	if min(c.Bands, c.Rate, c.Hop, c.Seconds) < 1 || tooLarge || c.Seconds*c.Rate > 1<<26 ||
		c.Window < 2 || max(c.Window, c.Hop) > c.Seconds*c.Rate {
		return fmt.Errorf("mel: no spectrogram has the sizes %+v", c)
	}
	if frames := c.Seconds * c.Rate / c.Hop; frames > 1<<26/c.Bands {
		return fmt.Errorf("mel: the sizes %+v give even the shortest sound over 2²⁶ values", c)
	}
	return nil
}

// Features maps samples at c.Rate to [Bands, frames], as transformers' WhisperFeatureExtractor
// does. Short sound is padded, and long sound is never cut.
func (c Config) Features(samples []float32) (*tensor.Tensor, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	notFinite := func(x float32) bool { return x-x != 0 }
	if i := slices.IndexFunc(samples, notFinite); i >= 0 {
		return nil, fmt.Errorf("mel: sample %d is %v", i, samples[i])
	}
	if missing := c.Seconds*c.Rate - len(samples); missing > 0 {
		samples = slices.Concat(samples, slices.Repeat([]float32{c.Padding}, missing))
	}
	if c.Dither != 0 {
		noise := tensor.Randn(len(samples)).MulScalar(c.Dither)
		samples = tensor.ToSlice[float32](noise.Add(tensor.FromSlice(samples, len(samples))))
	}
	logs := c.logPowers(samples)
	floor := slices.Max(logs) - 8 // 80 dB below the peak
	for i, value := range logs {
		logs[i] = (max(value, floor) + 4) / 4
	}
	return tensor.FromSlice(logs, c.Bands, len(logs)/c.Bands), nil
}

func (c Config) logPowers(samples []float32) []float32 {
	const silence = -10
	frames, last := (len(samples)-c.Window%2)/c.Hop, len(samples)-1
	logs := slices.Repeat([]float32{silence}, c.Bands*frames)
	filters, fft := c.filters(), fourier.NewFFT(c.Window)
	hann, frame := make([]float64, c.Window), make([]float64, c.Window)
	for i := range hann {
		hann[i] = 0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(c.Window))
	}
	spectrum, power := make([]complex128, c.Window/2+1), make([]float64, c.Window/2+1)
	for t := range frames {
		for i := range frame {
			at := t*c.Hop + i - c.Window/2
			frame[i] = hann[i] * float64(samples[min(max(at, -at), 2*last-at)]) // mirrored at the ends
		}
		if !slices.ContainsFunc(frame, func(x float64) bool { return x != 0 }) {
			continue // most of a short clip is padding
		}
		for i, z := range fft.Coefficients(spectrum, frame) {
			power[i] = real(z)*real(z) + imag(z)*imag(z)
		}
		for band, f := range filters {
			sum := floats.Dot(f.weights, power[f.first:][:len(f.weights)])
			logs[band*frames+t] = float32(max(math.Log10(sum), silence))
		}
	}
	return logs
}

// A filter weighs the frequencies of one band.
type filter struct {
	first   int
	weights []float64
}

// filters returns triangles of equal area, spaced evenly up to 8 kHz on Slaney's mel scale. That
// scale is linear up to 15 mels, or 1 kHz, and logarithmic above.
func (c Config) filters() []filter {
	step := math.Log(6.4) / 27
	corner := func(i int) float64 {
		mels := (15 + math.Log(8)/step) * float64(i) / float64(c.Bands+1)
		if mels < 15 {
			return mels * 1000 / 15
		}
		return 1000 * math.Exp(step*(mels-15))
	}
	filters := make([]filter, c.Bands)
	for band := range filters {
		f, low, peak, high := &filters[band], corner(band), corner(band+1), corner(band+2)
		for i := range c.Window/2 + 1 {
			hertz := float64(c.Rate/2) * float64(i) / float64(c.Window/2)
			if hertz <= low {
				f.first++
			} else if hertz < high {
				height := min((hertz-low)/(peak-low), (high-hertz)/(high-peak))
				f.weights = append(f.weights, height*2/(high-low))
			}
		}
	}
	return filters
}
