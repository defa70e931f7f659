package audio

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"
)

const (
	minRate, maxRate = 1000, 768_000

	// The filter is a sinc under a Kaiser window. Of the frequencies that the lower rate can hold,
	// it keeps the first 90% and removes 100 dB of all above them.
	halfLength = 66 // in samples of the lower rate
	cutoff     = 0.95
	kaiserBeta = 10.2
	// maxPhases is the most filters per sample of the lower rate. Rates that would need more, such
	// as 44,101 to 16,000, interpolate between two.
	maxPhases = 1024
)

// Resample returns a copy of samples at another rate, with ⌈len·to/from⌉ values and no delay.
// Rates are from 1,000 to 768,000 a second.
func Resample(samples []float32, from, to int) ([]float32, error) {
	r, err := newResampler(from, to)
	if err != nil {
		return nil, err
	}
	for block := range slices.Chunk(samples, 1<<16) {
		r.add(block)
	}
	return r.finish(), nil
}

// A resampler makes up samples for every down that it is given.
type resampler struct {
	up, down int
	// filters[i] gives the value at i/(len-1) of the way from one input to the next.
	filters [][]float32
	pending []float32 // the inputs from the first that the next output needs
	phase   int       // how far the next output is past an input, in steps of 1/up
	out     []float32
}

func newResampler(from, to int) (*resampler, error) {
	for _, rate := range []int{from, to} {
		if rate < minRate || rate > maxRate {
			return nil, fmt.Errorf("a sampling rate of %d Hz is not from %d to %d",
				rate, minRate, maxRate)
		}
	}
	divisor := from
	for rest := to; rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	r := &resampler{up: to / divisor, down: from / divisor}
	if from == to {
		return r, nil
	}
	scale := min(1, float64(to)/float64(from))
	reach := int(math.Ceil(halfLength / scale))
	phases := min(r.up, int(math.Ceil(maxPhases*scale)))
	for phase := range phases + 1 {
		filter := make([]float32, 2*reach)
		for i := range filter {
			distance := float64(i-reach+1) - float64(phase)/float64(phases)
			filter[i] = float32(scale * windowedSinc(distance*scale))
		}
		r.filters = append(r.filters, filter)
	}
	r.pending = make([]float32, reach-1) // silence before the start
	return r, nil
}

func (r *resampler) add(block []float32) {
	if r.filters == nil {
		r.out = append(r.out, block...)
		return
	}
	r.pending = append(r.pending, block...)
	taps, phases, start := len(r.filters[0]), len(r.filters)-1, 0
	apply := func(filter int) float32 {
		return gonum.Implementation{}.Sdot(taps, r.pending[start:], 1, r.filters[filter], 1)
	}
	for start+taps <= len(r.pending) {
		filter, rest := r.phase*phases/r.up, r.phase*phases%r.up
		value := apply(filter)
		if rest != 0 {
			value += (apply(filter+1) - value) * float32(rest) / float32(r.up)
		}
		r.out = append(r.out, value)
		r.phase += r.down
		start, r.phase = start+r.phase/r.up, r.phase%r.up
	}
	r.pending = append(r.pending[:0], r.pending[start:]...)
}

func (r *resampler) finish() []float32 {
	if r.filters != nil {
		r.add(make([]float32, len(r.filters[0])/2)) // silence after the end
	}
	return r.out
}

func windowedSinc(x float64) float64 {
	if x == 0 {
		return cutoff
	}
	inside := 1 - x*x/(halfLength*halfLength)
	if inside <= 0 {
		return 0
	}
	window := besselI0(kaiserBeta*math.Sqrt(inside)) / besselI0(kaiserBeta)
	return window * math.Sin(math.Pi*cutoff*x) / (math.Pi * x)
}

func besselI0(x float64) float64 {
	sum := 1.0
	for k, term := 1.0, 1.0; term > 1e-10*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}
