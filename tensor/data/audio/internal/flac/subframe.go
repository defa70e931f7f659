package flac

import (
	"errors"

	"github.com/strut/strut/tensor/data/audio/internal/bitstream"
)

var errSubframe = errors.New("a frame is damaged: a channel has impossible settings")

var fixedPredictors = [][]int64{{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}}

// readSubframe fills in one channel of a frame, whose samples have depth bits.
func readSubframe(b *bitstream.Reader, samples []int64, depth int) error {
	kind, unusedBits := b.Int(7), 0
	if b.Flag() {
		unusedBits = b.Unary() + 1
	}
	if depth -= unusedBits; depth < 1 {
		return errSubframe
	}
	var err error
	switch {
	case kind == 0:
		constant := b.Signed(depth)
		for i := range samples {
			samples[i] = constant
		}
	case kind == 1:
		readPlain(b, samples, depth)
	case 8 <= kind && kind <= 12 && kind-8 <= len(samples):
		readPlain(b, samples[:kind-8], depth)
		err = readPredicted(b, samples, fixedPredictors[kind-8], 0)
	case 32 <= kind && kind < 64 && kind-31 <= len(samples):
		weights := make([]int64, kind-31)
		readPlain(b, samples[:len(weights)], depth)
		precision, shift := b.Int(4)+1, b.Int(5)
		readPlain(b, weights, precision)
		err = readPredicted(b, samples, weights, shift)
	default:
		return errSubframe
	}
	for i := range samples {
		samples[i] <<= unusedBits
	}
	return err
}

func readPlain(b *bitstream.Reader, values []int64, width int) {
	for i := range values {
		values[i] = b.Signed(width)
	}
}

// readPredicted fills in the samples after the first len(weights). Each is a weighted sum of those
// before it, plus a correction in a Rice code.
func readPredicted(b *bitstream.Reader, samples, weights []int64, shift int) error {
	parameterWidth, parts := 4+b.Int(2), 1<<b.Int(4)
	size := len(samples) / parts
	if parameterWidth > 5 || len(samples)%parts != 0 || size < len(weights) {
		return errSubframe
	}
	for part := range parts {
		corrections := samples[max(part*size, len(weights)) : (part+1)*size]
		width := b.Int(parameterWidth)
		if isEscape := width == 1<<parameterWidth-1; isEscape {
			readPlain(b, corrections, b.Int(5))
			continue
		}
		for i := range corrections {
			folded := int64(b.Unary())<<width | int64(b.Int(width))
			corrections[i] = folded>>1 ^ -(folded & 1)
		}
	}
	for i := len(weights); i < len(samples); i++ {
		var sum int64
		for back, weight := range weights {
			sum += weight * samples[i-1-back]
		}
		samples[i] += sum >> shift
	}
	return nil
}
