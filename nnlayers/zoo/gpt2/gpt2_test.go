package gpt2_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var small = gpt2.Config{Vocab: 11, Context: 8, Width: 8, Heads: 2, Layers: 2, Dropout: 0.2}

// lively returns a model in eval mode whose weights are large enough for every part to matter.
func lively(t *testing.T) *gpt2.Model {
	tensor.Seed(1)
	m := gpt2.New(small)
	for _, p := range module.Parameters(m) {
		succeed(t, nnlayers.Normal(0, 0.5).Apply(p))
	}
	module.Eval(m)
	return m
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStepsFromManyGoroutinesEqualOnePass(t *testing.T) {
	m := lively(t)
	var group sync.WaitGroup
	for range 4 {
		ids := tensor.RandInt(small.Vocab, 2, 8)
		group.Go(func() {
			var cache nnlayers.KVCache
			want := m.Forward(ids)
			for _, piece := range ids.SplitSizes(1, 2, 1, 4, 1) {
				if got := m.Step(piece, &cache); got.RequiresGrad() || !got.AllClose(want.Select(1, cache.Len()-1), 1e-4, 1e-5) {
					t.Errorf("after %d tokens: got %v", cache.Len(), got)
				}
			}
			err := tensor.Try(func() { m.Step(ids.Slice(1, 0, 1), &cache) })
			if err == nil || !strings.Contains(err.Error(), "9 tokens do not fit in a context of 8") {
				t.Errorf("past the context: %v", err)
			}
		})
	}
	group.Wait()
}

func TestNewModelGuessesEvenlyAndTrainsEveryParameter(t *testing.T) {
	tensor.Seed(1)
	m, ids := gpt2.New(small), tensor.RandInt(small.Vocab, 4, 8)
	logits := m.Forward(ids)
	loss := logits.Flatten(0, 1).CrossEntropy(tensor.RandInt(small.Vocab, 32))
	if unreached := module.Unreached(m, loss); math.Abs(loss.Item()-math.Log(11)) > 0.1 || len(unreached) > 0 {
		t.Errorf("the loss is %v and misses %v", loss, unreached)
	}
	succeed(t, grad.Backward(loss))
	if logits.AllClose(m.Forward(ids), 1e-3, 0) {
		t.Error("dropout has no effect")
	}
}

func TestHuggingFaceLayoutBothWays(t *testing.T) {
	m, path := lively(t), filepath.Join(t.TempDir(), "model.safetensors")
	succeed(t, state.Save(path, m, gpt2.ToHuggingFace()...))
	saved, err := state.Read(path)
	succeed(t, err)
	if len(saved) != 4+2*12 || !slices.Equal(saved["transformer.h.1.mlp.c_fc.weight"].Shape(), []int{8, 32}) ||
		!saved["transformer.h.0.attn.c_proj.weight"].AllClose(m.Blocks[0].Attn.CProj.Weight.Value().T(), 0, 0) {
		t.Errorf("saved %v", saved)
	}

	saved["transformer.h.0.attn.bias"], saved["lm_head.weight"] = tensor.Ones(1, 1, 8, 8), saved["transformer.wte.weight"]
	loaded, ids := gpt2.New(small, nnlayers.Uninitialized()), tensor.RandInt(small.Vocab, 1, 5)
	succeed(t, state.LoadDict(saved, loaded, gpt2.FromHuggingFace()...))
	if module.Eval(loaded); !loaded.Forward(ids).AllClose(m.Forward(ids), 0, 0) {
		t.Error("the loaded model differs")
	}

	succeed(t, nnlayers.AddLoRA(m, 2, []string{"c_attn.weight"}))
	if err := state.Save(path, m, gpt2.ToHuggingFace()...); err == nil || !strings.Contains(err.Error(), "call module.Merge first") {
		t.Errorf("saving with adapters: %v", err)
	}
}

func ExampleSmall() {
	count := 0
	for _, p := range module.Parameters(gpt2.New(gpt2.Small(), nnlayers.Uninitialized())) {
		count += p.Stored().Numel()
	}
	fmt.Println(count)
	// Output: 124439808
}

func ExampleModel_Step() {
	model := gpt2.New(gpt2.Config{Vocab: 50, Context: 16, Width: 8, Heads: 2, Layers: 1})
	module.Eval(model)
	var cache nnlayers.KVCache
	ids := tensor.FromSlice([]int{3, 1, 4}, 1, 3)
	for range 5 {
		ids = model.Step(ids, &cache).ArgMaxKeep(-1)
	}
	fmt.Println(ids.Shape(), cache.Len())
	// Output: [1 1] 7
}

func TestTheInputOfEachPartOfABlockCanBeChanged(t *testing.T) {
	m, ids := lively(t), tensor.RandInt(small.Vocab, 1, 3)
	plain := m.Forward(ids)
	for _, part := range []module.Module{m.Blocks[0], m.Blocks[0].Attn, m.Blocks[0].MLP} {
		stop, err := module.ChangeInput(part, "", (*tensor.Tensor).Neg)
		succeed(t, err)
		if m.Forward(ids).Equal(plain) {
			t.Errorf("a %T ignores its changed input", part)
		}
		succeed(t, stop())
	}
}
