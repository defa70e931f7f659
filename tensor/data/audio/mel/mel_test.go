package mel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor/data/audio/mel"
)

// The tests of package whisper compare the values with transformers'.

func TestShortSoundIsPaddedAndLongSoundIsKept(t *testing.T) {
	for samples, frames := range map[int]int{0: 3000, 1: 3000, 480_159: 3000, 500_000: 3125} {
		features, err := mel.Whisper().Features(make([]float32, samples))
		expect.NoError(t, err)
		if !slices.Equal(features.Shape(), []int{80, frames}) || features.Amax().Item() != -1.5 {
			t.Errorf("%d samples of silence gave %v", samples, features)
		}
	}
}

func TestAToneIsInItsBand(t *testing.T) {
	samples := make([]float32, 1600)
	for i := range samples {
		samples[i] = float32(math.Sin(2 * math.Pi * 1000 * float64(i) / 16000))
	}
	features, err := mel.Whisper().Features(samples)
	expect.NoError(t, err)
	// 1 kHz is 15 of the 45.2 mels up to 8 kHz, and so nearest to the 27th of 80 peaks.
	expect.Values(t, features.Select(1, 5).ArgMax(0), 26)
}

func TestImpossibleSizesAreRefused(t *testing.T) {
	_, err := mel.Config{Bands: 80}.Features(nil)
	expect.Error(t, err, "sizes")
}

func TestHugeSpectrogramsAreRefused(t *testing.T) {
	c := mel.Whisper()
	c.Hop, c.Seconds = 1, 4000 // 20 GB
	expect.Error(t, c.Check(), "even the shortest sound")
}
