package dist

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// describe returns one line for each entry and random stream: all that ranks must have alike.
func describe(entries []module.Entry, model module.Module) []byte {
	var text []byte
	for _, e := range entries {
		kind := "buffer"
		switch {
		case e.Parameter == nil:
		case e.Parameter.Trainable():
			kind = "parameter"
		default:
			kind = "frozen parameter"
		}
		text = fmt.Appendf(text, "%s %q", kind, e.Keys[0])
		if len(e.Keys) > 1 {
			text = fmt.Appendf(text, " tied to %q", e.Keys[1:])
		}
		if encoding := e.Tensor.Encoding(); encoding != tensor.Dense {
			text = fmt.Appendf(text, " as %v", encoding)
		}
		text = fmt.Appendf(text, " (%v%v on %s)\n", e.Tensor.DType(), e.Tensor.Shape(), kindOf(e.Tensor))
	}
	for key := range module.Streams(model) {
		text = fmt.Appendf(text, "random stream %q\n", key)
	}
	return text
}

// kindOf names t's device without its index.
func kindOf(t *tensor.Tensor) string {
	kind, _, _ := strings.Cut(t.Device().String(), ":")
	return kind
}

// compareModels names the first line in which the ranks' descriptions differ.
func (w *World) compareModels(call string, description []byte, failure error) error {
	return w.compareLines(call, description, failure,
		"dist: the ranks' models differ: rank 0 has %s where rank %d has %s")
}

// compareLines fails at the first line in which a rank's description is not rank 0's. The
// format takes rank 0's line, the other rank and its line.
func (w *World) compareLines(call string, description []byte, failure error, format string) error {
	all, err := w.exchange(call, description, failure)
	if err != nil {
		return err
	}
	linesOf := func(rank int) []string {
		return strings.Split(string(all[rank])+"nothing more", "\n")
	}
	first := linesOf(0)
	for rank := range all {
		for i, line := range linesOf(rank) {
			if line != first[i] {
				return fmt.Errorf(format, first[i], rank, line)
			}
		}
	}
	return nil
}

const (
	// samplesEach elements of each parameter are compared on the first two steps and every
	// sampleEvery after. Doing so waits for a GPU.
	samplesEach = 16
	sampleEvery = 32
	// driftTolerance, relative to the largest sample, allows for processors that round differently.
	driftTolerance = 1e-4
)

func sampleCount(t *tensor.Tensor) int { return min(samplesEach, t.Numel()) }

// samplesOf returns evenly spaced elements of each entry.
func samplesOf(entries []module.Entry) (samples []float64) {
	for _, e := range entries {
		if count := sampleCount(e.Tensor); count > 0 {
			flat := blocksAsBytes(e.Tensor).Detach().Reshape(-1)
			spaced := flat.AsStrided([]int{count},
				[]int{flat.Strides()[0] * (flat.Numel() / count)}, flat.StorageOffset())
			samples = append(samples, tensor.ToSlice[float64](spaced.To(tensor.Float64))...)
		}
	}
	return samples
}

// compareSamples names the first entry in which a rank's samples are not those of rank 0.
func compareSamples(entries []module.Entry, first, theirs []float64, rank int) error {
	if key, gap := firstDrift(entries, first, theirs); key != "" {
		return fmt.Errorf("dist: the replicas have drifted apart: %q differs by %.3g between ranks 0 and %d; "+
			"all ranks must load, set and step the model alike, with the same optimizer and rate",
			key, gap, rank)
	}
	return nil
}

// firstDrift returns the key of the first entry whose samples differ beyond rounding, if any.
func firstDrift(entries []module.Entry, first, theirs []float64) (key string, gap float64) {
	if slices.Equal(first, theirs) {
		return "", 0
	}
	for _, e := range entries {
		count := sampleCount(e.Tensor)
		var largest, gap float64
		for i, want := range first[:count] {
			if math.IsNaN(want) != math.IsNaN(theirs[i]) {
				gap = math.Inf(1)
			} else if !math.IsNaN(want) && want != theirs[i] {
				gap = max(gap, math.Abs(want-theirs[i]))
			}
			if size := math.Abs(want); size < math.Inf(1) {
				largest = max(largest, size)
			}
		}
		if gap > driftTolerance*largest {
			return e.Keys[0], gap
		}
		first, theirs = first[count:], theirs[count:]
	}
	return "", 0
}
