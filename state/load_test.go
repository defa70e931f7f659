package state_test

import (
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// refused checks that a load fails with the words and leaves m as it was.
func refused(t *testing.T, m module.Module, load func() error, words ...string) state.MismatchError {
	t.Helper()
	before := snapshot(m)
	err := load()
	expect.Error(t, err, words...)
	equal(t, snapshot(m), before)
	if mismatch, found := errors.AsType[*state.MismatchError](err); found {
		return *mismatch
	}
	return state.MismatchError{}
}

func TestRoundTripKeepsValuesAndIdentity(t *testing.T) {
	for _, extension := range extensions {
		saved, loaded, path := newNet(), newNet(), temp(t, "net"+extension)
		loaded.Head.Bias.SetTrainable(false)
		weight, mean := loaded.Hidden.Weight.Stored(), loaded.Norm.RunningMean
		expect.NoError(t, state.Save(path, saved))
		equal(t, slices.Sorted(slices.Values(keysOf(opened(t, path)))), slices.Sorted(slices.Values(netKeys)))
		expect.NoError(t, state.Load(path, loaded))
		equal(t, snapshot(loaded), snapshot(saved))
		if loaded.Hidden.Weight.Stored() != weight || loaded.Norm.RunningMean != mean || !weight.IsLeaf() ||
			!weight.RequiresGrad() || loaded.Head.Bias.Trainable() {
			t.Errorf("%s: the load changed an identity or a frozen flag", extension)
		}
	}
}

func TestTiedWeightsStayTied(t *testing.T) {
	for _, extension := range extensions {
		saved, loaded, path := newTiedNet(), newTiedNet(), temp(t, "tied"+extension)
		expect.NoError(t, state.Save(path, saved))
		expect.NoError(t, state.Load(path, loaded))
		equal(t, snapshot(loaded), snapshot(saved))
		if loaded.Head.Weight != loaded.Embed.Weight {
			t.Errorf("%s: untied", extension)
		}
		untied := &tiedNet{Embed: newLinear(2, 3), Head: newLinear(2, 3)}
		expect.NoError(t, state.Load(path, untied))
		equal(t, snapshot(untied), snapshot(saved))
		if dict := expect.Must(state.Read(path)); extension == ".pt" || extension == ".safetensors" {
			equal(t, dict["embed.weight"] == dict["head.weight"], true)
		}
	}
}

func TestAnyTiedKeyLoadsAndAllMustAgree(t *testing.T) {
	source := newTiedNet()
	for _, absent := range []string{"embed.weight", "head.weight"} {
		m, dict := newTiedNet(), snapshot(source)
		delete(dict, absent)
		expect.NoError(t, state.LoadDict(dict, m))
		equal(t, snapshot(m), snapshot(source))
	}
	m, dict := newTiedNet(), snapshot(source)
	dict["head.weight"] = dict["head.weight"].AddScalar(1)
	e := refused(t, m, func() error { return state.LoadDict(dict, m) }, `"embed.weight" and "head.weight" are tied`)
	equal(t, e.Disagreeing, []string{"head.weight"})
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	m, dict := newNet(), snapshot(newNet())
	delete(dict, "hidden.bias")
	dict["extra\x1b"] = tensor.Ones(9)
	dict["head.weight"] = dict["head.weight"].T()
	dict["head.bias"] = tensor.Ones(5)
	dict["norm.running_mean"] = dict["norm.running_mean"].To(tensor.Float16)
	path := written(t, "faulty.safetensors", dict)
	e := refused(t, m, func() error { return state.Load(path, m) },
		`"hidden.bias"`, `"extra\x1b"`, "[3 4] in the file and [4 3] in the model", "transposed", "[5]", "float16", "ConvertDTypes")
	equal(t, [][]string{e.Missing, e.Unexpected, e.WrongShape, e.WrongDType},
		[][]string{{"hidden.bias"}, {"extra\x1b"}, {"head.bias", "head.weight"}, {"norm.running_mean"}})
}

func TestLateFaultLeavesTheModel(t *testing.T) {
	m, dict := newNet(), snapshot(newNet())
	late := maps.Clone(dict)
	late["head.bias"] = tensor.Ones(5)
	refused(t, m, func() error { return state.LoadDict(late, m) }, "head.bias")

	path := written(t, "net.pt", dict)
	data := expect.Must(os.ReadFile(path))
	data[strings.Index(string(data), string(bitsOf(dict["norm.running_mean"])))]++
	expect.NoError(t, os.WriteFile(path, data, 0o666))
	refused(t, m, func() error { return state.Load(path, m) }, "norm.running_mean", "checksum")

	path = written(t, "net.safetensors", dict)
	f := opened(t, path)
	expect.NoError(t, os.Truncate(path, expect.Must(os.Stat(path)).Size()-1))
	refused(t, m, func() error { return f.Load(m) }, "norm.running_mean", "truncated")
}

func TestPrefixIsPointedAt(t *testing.T) {
	source, m := newNet(), newNet()
	parallel := snapshot(source, state.AddPrefix("module"))
	refused(t, m, func() error { return state.LoadDict(parallel, m) }, `state.StripPrefix("module.")`)
	refused(t, m, func() error { return state.LoadDict(parallel, m, state.Lenient(&state.Report{})) }, `state.StripPrefix("module.")`)
	expect.NoError(t, state.LoadDict(parallel, m, state.StripPrefix("module.")))
	equal(t, snapshot(m), snapshot(source))

	oneMatch := snapshot(source, state.AddPrefix("module"), state.Rename(strings.NewReplacer("module.head.bias", "head.bias").Replace))
	refused(t, m, func() error { return state.LoadDict(oneMatch, m, state.Lenient(&state.Report{})) }, "module.")

	nested := snapshot(newNet(), state.AddPrefix("state_dict.module."))
	nested["optimizer.step"] = tensor.Ones(1)
	refused(t, m, func() error { return state.LoadDict(nested, m) }, `state.Subtree("state_dict.module.")`)
	refused(t, m, func() error { return state.LoadDict(nested, m, state.Subtree("model")) }, `no key is under "model"`, `"state_dict"`)
	expect.NoError(t, state.LoadDict(nested, m, state.Subtree("state_dict"), state.StripPrefix("module")))
	equal(t, m.Head.Bias.Stored(), nested["state_dict.module.head.bias"])

	refused(t, m, func() error { return state.LoadDict(snapshot(source.Head), m) }, "state.AddPrefix(")
}

func TestRenaming(t *testing.T) {
	source, m := newNet(), newNet()
	dict := snapshot(source, state.Rename(strings.NewReplacer("running_mean", "moving_mean").Replace))
	refused(t, m, func() error { return state.LoadDict(dict, m) }, `"norm.running_mean" may be the file's "norm.moving_mean"`)
	refused(t, m, func() error { return state.LoadDict(dict, m, state.Rename(func(string) string { return "x" })) }, "both renamed")
	expect.NoError(t, state.LoadDict(dict, m, state.Rename(strings.NewReplacer("moving", "running").Replace)))
	equal(t, snapshot(m), snapshot(source))
}

func TestLenientReports(t *testing.T) {
	m, dict := newNet(), snapshot(newNet())
	kept := m.Head.Bias.Stored().Detach().Clone()
	delete(dict, "head.bias")
	dict["pooler"] = tensor.Ones(9)
	var report state.Report
	expect.NoError(t, state.LoadDict(dict, m, state.Lenient(&report)))
	equal(t, report, state.Report{Loaded: netKeys[:5], Missing: []string{"head.bias"}, Unexpected: []string{"pooler"}})
	equal(t, m.Head.Bias.Stored(), kept)
	equal(t, m.Head.Weight.Stored(), dict["head.weight"])

	dict["head.weight"] = tensor.Ones(1, 1)
	refused(t, m, func() error { return state.LoadDict(dict, m, state.Lenient(&report)) }, "head.weight", "state.Only")
	refused(t, m, func() error { return state.LoadDict(state.Dict{}, m, state.Lenient(&report)) }, "No key matches")
	refused(t, m, func() error { return state.LoadDict(dict, m, state.Lenient(nil)) }, "needs a report")
}

func TestOldBatchNormLoads(t *testing.T) {
	m, dict := newNet(), snapshot(newNet())
	delete(dict, "norm.num_batches_tracked")
	expect.NoError(t, state.LoadDict(dict, m))
	equal(t, m.Norm.RunningMean, dict["norm.running_mean"])
	equal(t, m.Norm.NumBatchesTracked.Item(), 7)
}

func TestOnlySavesAndLoadsASubset(t *testing.T) {
	head := state.Only(func(key string) bool { return strings.HasPrefix(key, "head.") })
	source, m, path := newNet(), newNet(), temp(t, "head.safetensors")
	hidden := snapshot(m.Hidden)
	expect.NoError(t, state.Save(path, source, head, state.AddPrefix("base")))
	equal(t, keysOf(opened(t, path)), []string{"base.head.weight", "base.head.bias"})
	expect.NoError(t, state.Load(path, m, head, state.StripPrefix("base")))
	equal(t, snapshot(m.Head), snapshot(source.Head))
	equal(t, snapshot(m.Hidden), hidden)

	none := state.Only(func(string) bool { return false })
	expect.Error(t, state.Save(path, m, none), "leave none")
	expect.Error(t, state.Load(path, m, none), "leave none")
}

func TestTransformBothWays(t *testing.T) {
	transpose := state.Transform(func(key string, x *tensor.Tensor) *tensor.Tensor {
		if key == "head.weight" {
			return x.T()
		}
		return x
	})
	source, m, path := newNet(), newNet(), temp(t, "conv1d.pt")
	expect.NoError(t, state.Save(path, source, transpose, state.AddPrefix("h")))
	equal(t, expect.Must(opened(t, path).Tensor("h.head.weight")), source.Head.Weight.Stored().T())
	expect.NoError(t, state.Load(path, m, transpose, state.StripPrefix("h")))
	equal(t, snapshot(m), snapshot(source))

	misuse := state.Transform(func(_ string, x *tensor.Tensor) *tensor.Tensor { return x.Reshape(1000) })
	refused(t, m, func() error { return state.Load(path, m, misuse, state.StripPrefix("h")) }, "hidden.weight", "1000")
}

func TestConvertDTypes(t *testing.T) {
	source, m, path := newNet(), newNet(), temp(t, "half.safetensors")
	expect.NoError(t, state.Save(path, source, state.FloatsAs(tensor.BFloat16)))
	expect.NoError(t, state.Load(path, m, state.ConvertDTypes()))
	equal(t, m.Head.Weight.Stored(), source.Head.Weight.Stored().To(tensor.BFloat16).To(tensor.Float32))
	equal(t, expect.Must(opened(t, path).Tensor("norm.num_batches_tracked")), source.Norm.NumBatchesTracked)

	for _, c := range []struct {
		value float64
		into  tensor.DType
		fits  bool
	}{
		{1e5, tensor.Float16, false}, {math.Inf(-1), tensor.Float16, true}, {1e300, tensor.Float32, false},
		{0.5, tensor.Int64, false}, {300, tensor.Uint8, false}, {3, tensor.Int32, true}, {1, tensor.Bool, true},
	} {
		b := &buffers{Tensors: state.Dict{"x": tensor.Factory{DType: c.into}.Zeros(1)}}
		err := state.LoadDict(state.Dict{"x": tensor.FromSlice([]float64{c.value})}, b, state.ConvertDTypes())
		if c.fits {
			expect.NoError(t, err)
			equal(t, b.Tensors["x"].Item(), c.value)
		} else {
			expect.Error(t, err, `"x"`, "cannot hold")
		}
	}
}

func TestSnapshotIsACopy(t *testing.T) {
	m := newNet()
	best := snapshot(m)
	want := best["head.bias"].Clone()
	m.Head.Bias.Stored().Detach().Zero()
	expect.NoError(t, state.LoadDict(best, m))
	best["head.bias"].Zero()
	equal(t, m.Head.Bias.Stored(), want)
}

func TestLoadFromTheModelsOwnTensors(t *testing.T) {
	a, b := tensor.Ones(2), tensor.Zeros(2)
	m := &buffers{Tensors: state.Dict{"a": a, "b": b}}
	expect.NoError(t, state.LoadDict(state.Dict{"a": b, "b": a}, m))
	equal(t, snapshot(m), state.Dict{"a": tensor.Zeros(2), "b": tensor.Ones(2)})
}

func TestBuffersThatCannotBeWrittenInPlace(t *testing.T) {
	p := grad.NewParameter(tensor.Ones(2, 2))
	m := &buffers{Tensors: state.Dict{"expanded": tensor.Zeros(2).Expand(2, 2), "derived": p.Value().MulScalar(2)}}
	dict := state.Dict{"expanded": tensor.Randn(2, 2), "derived": tensor.Randn(2, 2)}
	expect.NoError(t, state.LoadDict(dict, m))
	equal(t, m.Tensors, dict)
	equal(t, m.Tensors["derived"].RequiresGrad(), false)
}

func TestBuffersThatShareMemory(t *testing.T) {
	build := func() *buffers {
		whole := tensor.Randn(2, 2)
		return module.Register(&buffers{Tensors: state.Dict{"whole": whole, "row": whole.Select(0, 1)}})
	}
	m, dict := build(), snapshot(build())
	expect.NoError(t, state.LoadDict(dict, m))
	equal(t, snapshot(m), dict)
	dict["row"].Zero()
	refused(t, m, func() error { return state.LoadDict(dict, m) }, `"row" shares memory`)
}

func TestLoadInvalidatesAPendingBackward(t *testing.T) {
	m := newNet()
	loss := m.Head.Weight.Value().Mul(m.Head.Weight.Value()).Sum()
	expect.NoError(t, state.LoadDict(snapshot(newNet()), m))
	expect.Error(t, grad.Backward(loss), "Mul")
}

func TestBadArguments(t *testing.T) {
	path := written(t, "net.pt", snapshot(newNet()))
	expect.Error(t, state.Load(path, nil), "nil")
	expect.Error(t, state.Load(path, (*net)(nil)), "nil")
	expect.Error(t, state.Save(path, &net{}), "hidden")
	expect.Error(t, state.LoadDict(state.Dict{"x": nil}, newNet()), `"x" is nil`)
	if err := state.Load(temp(t, "absent.pt"), newNet()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
