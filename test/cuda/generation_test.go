//go:build cuda

package cuda_test

import (
	"iter"
	"reflect"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

func TestGenerationWritesTheCPUsTokens(t *testing.T) {
	write := func(device tensor.Device) (texts [][]int64) {
		model := smallLlama()
		expect.NoError(t, module.ToDevice(model, device))
		sampler := generation.Sampler{Temperature: 1.5, TopK: 20, TopP: 0.9, Stream: tensor.NewGenerator(1)}
		session := generation.NewSession(model)
		keep := func(tokens iter.Seq2[generation.Token, error]) {
			texts = append(texts, expect.Must(generation.Collect(tokens))...)
		}
		for _, s := range []generation.Settings{
			{MaxNew: 4, Sampler: sampler}, {MaxNew: 4, Beams: 3}, {MaxNew: 4},
		} {
			keep(generation.Continue(t.Context(), model, [][]int64{{3}, {1, 4, 15}}, s))
			keep(session.Continue(t.Context(), []int64{1, 4, 9}, s))
			keep(session.Continue(t.Context(), []int64{1, 4, 2, 6}, s)) // on a part of that cache
		}
		return texts
	}
	if got, want := write(openGPU(t)), write(tensor.CPU); !reflect.DeepEqual(got, want) {
		t.Errorf("the GPU wrote %v, and the CPU %v", got, want)
	}
}
