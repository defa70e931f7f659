package state_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, offset)
}

func vectors(count, size int) *buffers {
	m := &buffers{Tensors: state.Dict{}}
	for i := range count {
		m.Tensors[fmt.Sprint("w", i)] = tensor.Ones(size)
	}
	return module.Register(m)
}

func allocated(fn func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestOpenReadsNoDataAndLoadOneCopy(t *testing.T) {
	m := vectors(4, 1<<18)
	for _, name := range []string{"a.safetensors", "a.pt", "a.npz"} {
		data := expect.Must(os.ReadFile(written(t, name, m.Tensors)))
		r := &countingReader{ReaderAt: bytes.NewReader(data)}
		f := expect.Must(state.OpenReader(r, int64(len(data))))
		if f.Entries(); r.bytes.Load() > 16<<10 {
			t.Errorf("%s: listing read %d bytes", name, r.bytes.Load())
		}
		if copies := allocated(func() { expect.NoError(t, f.Load(m)) }) / float64(len(data)); copies > 1.05 {
			t.Errorf("%s: a load allocated %.2f copies", name, copies)
		}
	}
}

func TestManyViewsReadTheirStorageOnce(t *testing.T) {
	const columns = 200
	pickle := "]("
	for i := range int32(columns) {
		pickle += pickledVector(i, 2, columns)
	}
	pickle = string(bytes.ReplaceAll([]byte(pickle), []byte("K\x04t"), []byte("M\x00\x40t")))
	data := torchOf(pickle+"e", "a/data/0", string(make([]byte, 4*0x4000)))
	r := &countingReader{ReaderAt: bytes.NewReader(data)}
	equal(t, len(expect.Must(expect.Must(state.OpenReader(r, int64(len(data)))).Dict())), columns)
	if r.bytes.Load() > 2*int64(len(data)) {
		t.Errorf("read %d bytes of a file of %d", r.bytes.Load(), len(data))
	}
}

func TestTiesPastTheLimitOnExpansionAreWrittenAsCopies(t *testing.T) {
	m, shared := &buffers{Tensors: state.Dict{}}, tensor.Ones(1<<14)
	for i := range 1400 {
		m.Tensors[fmt.Sprint(i)] = shared
	}
	path := temp(t, "tied.safetensors")
	expect.NoError(t, state.Save(path, module.Register(m)))
	equal(t, expect.Must(opened(t, path).Tensor("999")), shared)
}

type crowdedPart struct{ state.Part }

func (crowdedPart) StateDict() (state.Dict, error) {
	dict, one := state.Dict{}, tensor.Ones(1)
	for i := range 1 << 17 {
		dict[fmt.Sprint(i)] = one
	}
	return dict, nil
}

func TestCheckpointOfTooManyTensorsIsNotWritten(t *testing.T) {
	run := state.Checkpoint{Model: newNet(), Parts: map[string]state.Part{"optimizer": crowdedPart{}}}
	expect.Error(t, run.Save(temp(t, "run.safetensors")), "limit of 131072 tensors")
}

// It needs 9 GB of disk, and little memory.
func TestArchivesOver4GiB(t *testing.T) {
	environment(t, "STRUT_LARGE")
	theirs, ours := temp(t, "theirs.pt"), temp(t, "ours.pt")
	python(t, "write-large", theirs)
	f := opened(t, theirs)
	equal(t, expect.Must(f.Tensor("after")), tensor.Arange(0, 3, 1))
	expect.NoError(t, f.SaveAs(ours))
	equal(t, len(expect.Must(state.Diff(f, opened(t, ours)))), 0)
	var ends []int
	expect.NoError(t, json.Unmarshal(python(t, "read-large", ours), &ends))
	equal(t, ends, []int{1<<32 + 5, 7, 2})
}

func TestUninitializedModelTakesTheOnlyCopy(t *testing.T) {
	const size = 1 << 18
	blank := func() *grad.Parameter { return grad.NewParameter(tensor.Factory{}.Uninitialized(size)) }
	m, values := &linear{Weight: blank(), Bias: blank()}, tensor.Randn(size)
	stored := m.Weight.Stored()
	expect.Error(t, state.LoadDict(state.Dict{"weight": values}, m), `"bias"`)
	expect.Error(t, state.Save(temp(t, "blank.pt"), m), `"weight"`, "uninitialized")

	f := opened(t, written(t, "tied.pt", state.Dict{"weight": values, "bias": values}))
	if copies := allocated(func() { expect.NoError(t, f.Load(m)) }) / (2 * 4 * size); copies > 1.05 {
		t.Errorf("the load allocated %.2f copies", copies)
	}
	m.Bias.Stored().Detach().Zero() // What was tied only in the file is not in the model.
	equal(t, stored, values)
	expect.NoError(t, grad.Backward(m.Weight.Value().Sum()))
	equal(t, stored.Grad(), tensor.Ones(size))

	m = &linear{Weight: blank(), Bias: blank()}
	expect.NoError(t, state.LoadDict(state.Dict{"weight": values, "bias": values.To(tensor.Float64)}, m, state.ConvertDTypes()))
	m.Weight.Stored().Detach().Zero()
	equal(t, m.Bias.Stored(), values)
}
