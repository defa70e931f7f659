package state_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

type linear struct {
	module.Base
	Weight, Bias *grad.Parameter
}

func newLinear(in, out int) *linear {
	return module.Register(&linear{Weight: grad.NewParameter(tensor.Randn(out, in)), Bias: grad.NewParameter(tensor.Randn(out))})
}

type norm struct {
	module.Base
	RunningMean       *tensor.Tensor `nn:"buffer"`
	NumBatchesTracked *tensor.Tensor `nn:"buffer"`
}

type net struct {
	module.Base
	Hidden *linear
	Norm   *norm
	Head   *linear
	Mask   *tensor.Tensor `nn:"buffer,transient"`
	Noise  *tensor.Generator
	cache  *tensor.Tensor //strutvet:ignore an untagged tensor must stay out of files
}

func newNet() *net {
	return module.Register(&net{
		Hidden: newLinear(2, 3),
		Norm:   &norm{RunningMean: tensor.Randn(3), NumBatchesTracked: tensor.Scalar(int64(7))},
		Head:   newLinear(3, 4),
		Mask:   tensor.Ones(3),
		Noise:  tensor.NewStream(),
		cache:  tensor.Ones(1),
	})
}

var netKeys = []string{"hidden.weight", "hidden.bias", "norm.running_mean", "norm.num_batches_tracked", "head.weight", "head.bias"}

type tiedNet struct {
	module.Base
	Embed, Head *linear
}

func newTiedNet() *tiedNet {
	m := &tiedNet{Embed: newLinear(2, 3), Head: newLinear(2, 3)}
	m.Head.Weight = m.Embed.Weight
	return module.Register(m)
}

// buffers is a model with any keys.
type buffers struct {
	module.Base
	Tensors map[string]*tensor.Tensor `nn:"buffer,inline"`
}

var extensions = []string{".safetensors", ".safetensors.index.json", ".pt", ".npz"}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	byBits := cmp.Transformer("bits", digestOf)
	if diff := cmp.Diff(want, got, byBits, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func bitsOf(x *tensor.Tensor) []byte {
	var b bytes.Buffer
	expect.Must(x.WriteTo(&b))
	return b.Bytes()
}

func snapshot(m module.Module, options ...state.Option) state.Dict {
	return expect.Must(state.Snapshot(m, options...))
}

func temp(t testing.TB, name string) string { return filepath.Join(t.TempDir(), name) }

func written(t testing.TB, name string, dict state.Dict) string {
	t.Helper()
	path := temp(t, name)
	expect.NoError(t, state.Write(path, dict))
	return path
}

func opened(t testing.TB, path string) *state.File {
	t.Helper()
	f, err := state.Open(path)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, f.Close()) })
	return f
}

func keysOf(f *state.File) (keys []string) {
	for _, e := range f.Entries() {
		keys = append(keys, e.Key)
	}
	return keys
}

func namesIn(folder string) (names []string) {
	for _, e := range expect.Must(os.ReadDir(folder)) {
		names = append(names, e.Name())
	}
	return names
}

func environment(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Skipf("set %s to run this", name)
	}
	return os.Getenv(name)
}
