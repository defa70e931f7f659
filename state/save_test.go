package state_test

import (
	"archive/zip"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func TestFailedSaveLeavesTheOldFile(t *testing.T) {
	for _, extension := range extensions {
		old := state.Dict{"a": tensor.Ones(4)}
		path := written(t, "net"+extension, old)
		before := namesIn(filepath.Dir(path))
		late := state.Dict{"a": tensor.Zeros(4), "z": tensor.Full(1e9, 4)}
		expect.Error(t, state.Write(path, late, state.FloatsAs(tensor.Float16), state.ShardSize(8)), `"z"`, "cannot hold")
		equal(t, expect.Must(state.Read(path)), old)
		equal(t, namesIn(filepath.Dir(path)), before)
	}
}

func TestSavesThatCannotWork(t *testing.T) {
	one := tensor.Ones(1)
	expect.Error(t, state.Write(temp(t, "net.h5"), nil), `".h5"`, ".safetensors")
	expect.Error(t, state.Write(temp(t, "absent/net.pt"), nil), "absent")
	expect.Error(t, state.Write(temp(t, "12:30.safetensors.index.json"), state.Dict{"a": one}), "no colon")
	expect.Error(t, state.Write(temp(t, "net.npy"), state.Dict{"a": one, "b": one}), "use .npz")
	expect.Error(t, state.Write(temp(t, "net.npz"), state.Dict{"a": one.To(tensor.BFloat16)}), `"a"`, "NumPy has no bfloat16")
	expect.Error(t, state.Write(temp(t, "net.pt"), state.Dict{"\xff": one}), "UTF-8")
	expect.Error(t, state.Write(temp(t, "net.pt"), nil, state.Metadata(map[string]string{"a": "b"})), "only safetensors")
	expect.Error(t, state.Write(temp(t, "net.safetensors"), state.Dict{"__metadata__": one}), "reserves")
	expect.Error(t, state.Write(temp(t, "net.safetensors"), nil, state.Metadata(map[string]string{"strut.ties": ""})), "reserved")
}

func TestMetadataIsKept(t *testing.T) {
	first, second := temp(t, "a.safetensors"), temp(t, "b.safetensors.index.json")
	expect.NoError(t, state.Save(first, newTiedNet(), state.Metadata(map[string]string{"note": "é\n"})))
	expect.NoError(t, opened(t, first).SaveAs(second))
	equal(t, opened(t, second).Metadata(), map[string]string{"format": "pt", "note": "é\n"})
}

func TestSavingShardsAgainReplacesThem(t *testing.T) {
	path := temp(t, "model.safetensors.index.json")
	for i := range 3 {
		dict := state.Dict{"a": tensor.Randn(2), "b": tensor.Randn(2), "c": tensor.Randn(9)}
		expect.NoError(t, state.Write(path, dict, state.ShardSize(16)))
		equal(t, expect.Must(state.Read(path)), dict)
		if names := namesIn(filepath.Dir(path)); i == 0 {
			equal(t, names, []string{"model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors", filepath.Base(path)})
		} else {
			equal(t, len(names), 3)
		}
	}
}

func TestSavesAreReproducibleAndAligned(t *testing.T) {
	dict := edgeCases()
	for _, extension := range extensions {
		content := func() string { return string(expect.Must(os.ReadFile(written(t, "a"+extension, dict)))) }
		equal(t, content(), content())
	}
	z := expect.Must(zip.OpenReader(written(t, "a.pt", dict)))
	defer z.Close()
	for _, member := range z.File {
		equal(t, expect.Must(member.DataOffset())%64, 0)
	}
}

func TestDiff(t *testing.T) {
	nan := float32(math.NaN())
	long := tensor.Zeros(10000)
	changed := long.Clone()
	changed.Select(0, 9999).Fill(3)
	a := opened(t, written(t, "a.pt", state.Dict{
		"same": tensor.FromSlice([]float32{1, nan}), "value": tensor.FromSlice([]float32{1, 2, 4}), "long": long,
		"dtype": tensor.Ones(2), "shape": tensor.Ones(2), "gone": tensor.Ones(1), "nan": tensor.Ones(2), "big": tensor.Scalar(int64(1 << 60)),
	}))
	b := opened(t, written(t, "b.npz", state.Dict{
		"same": tensor.FromSlice([]float32{1, nan}), "value": tensor.FromSlice([]float32{2, 2, 6}), "long": changed,
		"dtype": tensor.Ones(2).To(tensor.Float16), "shape": tensor.Ones(3), "new": tensor.Ones(1),
		"nan": tensor.FromSlice([]float32{nan, 5}), "big": tensor.Scalar(int64(1<<60 + 1)),
	}))
	got := map[string][3]float64{}
	for _, d := range expect.Must(state.Diff(a, b)) {
		equal(t, [2]bool{d.A == nil, d.B == nil}, [2]bool{d.Key == "new", d.Key == "gone"})
		if d.Key == "nan" {
			equal(t, math.IsNaN(d.MaxAbs), true)
			d.MaxAbs, d.MaxRel = 0, 0
		}
		got[d.Key] = [3]float64{float64(d.Elements), d.MaxAbs, d.MaxRel}
	}
	equal(t, got, map[string][3]float64{
		"value": {2, 2, 0.5}, "long": {1, 3, 1}, "big": {1, 1, 0x1p-60}, "nan": {2}, "dtype": {}, "shape": {}, "gone": {}, "new": {},
	})
}
