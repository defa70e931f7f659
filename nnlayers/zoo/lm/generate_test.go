package lm

import (
	"slices"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestLongPromptIsReadInPartsToTheSameText(t *testing.T) {
	for _, model := range []string{"lstm", "qrnn"} {
		run, longest := start(t, Config{Data: textFile(t, verses(400)), Model: model, Steps: 5}), 0
		expect.NoError(t, run.Train(t.Context(), func(Report) {}))
		reader := run.reader
		var scores []*tensor.Tensor
		run.reader = func() func(*tensor.Tensor) *tensor.Tensor {
			read := reader()
			return func(ids *tensor.Tensor) *tensor.Tensor {
				longest = max(longest, ids.Numel())
				logits := read(ids)
				scores = append(scores, tensor.FromSlice(tensor.ToSlice[float32](logits)))
				return logits
			}
		}
		// The last part is one token, whose scores depend most on the state that it is handed.
		generate := func() (pieces []string, afterPrompt *tensor.Tensor) {
			const count = 20
			for piece, err := range run.Generate(verses(40), count, Sampler{Temperature: 1, Stream: tensor.NewGenerator(1)}) {
				expect.NoError(t, err)
				pieces = append(pieces, piece)
			}
			return pieces, scores[len(scores)-count]
		}
		got, gotScores := generate()
		if longest > 64 {
			t.Errorf("%s read %d tokens at once", model, longest)
		}
		run.readAtOnce = 0
		want, wantScores := generate()
		if gap := gotScores.Sub(wantScores).Abs().Amax().Item(); gap > 1e-5 || !slices.Equal(got, want) {
			t.Errorf("%s wrote %q, want %q; the scores differ by %v", model, got, want, gap)
		}
	}
}
