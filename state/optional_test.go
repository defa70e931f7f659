package state_test

import (
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// lazy has buffers that stay nil until it has seen data.
type lazy struct {
	module.Base
	Layer   *linear
	mean    *tensor.Tensor            `nn:"buffer,optional"`
	Counts  map[string]*tensor.Tensor `nn:"buffer,optional"`
	Scratch *tensor.Tensor            `nn:"buffer,transient,optional"`
}

type lazyTwice struct {
	module.Base
	First, Second *lazy
}

func newLazy() *lazyTwice {
	child := &lazy{Layer: newLinear(2, 3), Counts: map[string]*tensor.Tensor{"seen": nil, "empty": nil, "never": nil}}
	return module.Register(&lazyTwice{First: child, Second: child})
}

func usedLazy() *lazyTwice {
	m := newLazy()
	m.First.mean = tensor.Randn(2, 3)
	m.First.Counts["seen"], m.First.Counts["empty"] = tensor.Scalar(int64(5)), tensor.Zeros(0)
	return m
}

func TestLoadFillsNilBuffers(t *testing.T) {
	saved := usedLazy()
	for _, extension := range extensions {
		path, fresh := temp(t, "lazy"+extension), newLazy()
		expect.NoError(t, state.Save(path, saved))
		expect.NoError(t, state.Load(path, fresh))
		equal(t, snapshot(fresh), snapshot(saved))
	}

	path, fresh := temp(t, "run.safetensors"), newLazy()
	expect.NoError(t, state.Checkpoint{Model: saved}.Save(path))
	expect.NoError(t, state.Checkpoint{Model: fresh}.Restore(path))
	equal(t, snapshot(fresh), snapshot(saved))

	dict, fresh := snapshot(saved), newLazy()
	expect.NoError(t, state.LoadDict(dict, fresh))
	dict["first.mean"].Zero() // The model has a copy.
	equal(t, snapshot(fresh), snapshot(saved))

	half := newLazy()
	expect.NoError(t, module.To(half, tensor.Float16))
	expect.NoError(t, state.LoadDict(snapshot(saved), half, state.ConvertDTypes()))
	equal(t, half.First.mean, saved.First.mean.To(tensor.Float16))
	equal(t, half.First.Counts["seen"], saved.First.Counts["seen"])
}

func TestFailedLoadLeavesBuffersNil(t *testing.T) {
	for key, fault := range map[string]string{
		"first.layer.bias": "has shape", "second.mean": "has shape", "first.scratch": "Unexpected",
	} {
		dict, fresh := snapshot(usedLazy()), newLazy()
		before := snapshot(fresh)
		dict[key] = tensor.Zeros(7)
		expect.Error(t, state.LoadDict(dict, fresh), key, fault)
		equal(t, snapshot(fresh), before)
	}
}

func TestNarrowingNeverMakesAnInfinity(t *testing.T) {
	const f16, bf16, f32, f64 = tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64
	for _, c := range []struct {
		from, to tensor.DType
		value    float64
	}{
		{f32, f16, 65520}, {f32, f16, -1e5}, {bf16, f16, 1e5}, {f64, f16, 1e5}, {tensor.Int32, f16, 1e5},
		{f32, bf16, 3.4e38}, {f64, bf16, 1e39}, {f64, f32, -1e39},
	} {
		dict := state.Dict{"a": tensor.Factory{DType: c.from}.Full(c.value, 2)}
		path := written(t, "wide.safetensors", dict)
		model := &buffers{Tensors: state.Dict{"a": tensor.Factory{DType: c.to}.Zeros(2)}}
		expect.Error(t, state.Load(path, model, state.ConvertDTypes()), `"a"`, "cannot hold")
		equal(t, model.Tensors["a"], tensor.Factory{DType: c.to}.Zeros(2))
		if c.from.IsFloat() {
			narrow := temp(t, "narrow.safetensors")
			expect.Error(t, state.Write(narrow, dict, state.FloatsAs(c.to)), `"a"`, "cannot hold")
			expect.Error(t, opened(t, path).SaveAs(narrow, state.FloatsAs(c.to)), `"a"`, "cannot hold")
		}
	}
}
