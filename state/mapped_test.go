//go:build linux

package state_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func mappingsOf(path string) int {
	return strings.Count(string(expect.Must(os.ReadFile("/proc/self/maps"))), path)
}

func TestMappedWeightsLoseNothing(t *testing.T) {
	for _, name := range []string{"a.safetensors", "a.gguf"} {
		path, original := filepath.Join(t.TempDir(), name), nnlayers.NewLinear(512, 256)
		expect.NoError(t, state.Save(path, original))
		f := expect.Must(state.Open(path))
		written, kept := nnlayers.NewLinear(512, 256, nnlayers.Uninitialized()), nnlayers.NewLinear(512, 256, nnlayers.Uninitialized())
		expect.NoError(t, f.Load(written, state.Mapped()))
		expect.NoError(t, f.Load(kept, state.Mapped()))
		expect.NoError(t, f.Close())
		equal(t, mappingsOf(path), 2)

		want := original.Weight.Stored().Detach()
		written.Weight.Stored().Detach().Fill(7)
		equal(t, expect.Must(state.Read(path))["weight"].Equal(want), true)
		expect.NoError(t, state.Save(path, written))
		runtime.GC()
		equal(t, kept.Weight.Stored().Equal(want), true)
		equal(t, written.Weight.Stored().Equal(want.FullLike(7)), true)
		equal(t, expect.Must(state.Read(path))["weight"].Equal(want.FullLike(7)), true)

		for try := 0; mappingsOf(path) > 0; try++ { // nothing holds the models any more
			if runtime.GC(); try == 1000 {
				t.Fatal("the file is still mapped")
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func TestMappedBlocksStayMapped(t *testing.T) {
	path, original := filepath.Join(t.TempDir(), "a.gguf"), nnlayers.NewLinear(512, 256)
	expect.Must(module.Quantize(original, tensor.Q8_0))
	expect.NoError(t, state.Save(path, original))
	m := nnlayers.NewLinear(512, 256, nnlayers.WithFactory(tensor.Factory{DType: tensor.Float64}))
	expect.NoError(t, state.Load(path, m, state.Mapped(), state.ConvertDTypes()))
	runtime.GC()
	runtime.GC()
	equal(t, mappingsOf(path), 1)
	equal(t, m.Weight.Value().To(tensor.Float32).Equal(original.Weight.Value()), true)
}
