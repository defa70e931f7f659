package state_test

import (
	"testing"
	"testing/fstest"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
)

func TestUnknownDTypeIsInert(t *testing.T) {
	const header = `{"weight":{"dtype":"F4","shape":[2,2],"data_offsets":[0,2]},
		"bias":{"dtype":"F32","shape":[2],"data_offsets":[2,10]}}`
	f, err := state.OpenFS(fstest.MapFS{"m": {Data: safetensorsOf(header, 10)}}, "m")
	expect.NoError(t, err)
	bias, err := f.Tensor("bias")
	expect.NoError(t, err)
	expect.Values(t, bias, 0, 0)
	expect.Error(t, f.Load(nnlayers.NewLinear(2, 2)), `"weight" is in the file as`, "F4")
}

func TestShardsMayDifferFromTheirIndex(t *testing.T) {
	const both = `{"weight":{"dtype":"F32","shape":[1,1],"data_offsets":[0,4]},
		"bias":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}}`
	load := func(weightMap string) error {
		return state.LoadFS(fstest.MapFS{
			"index.json": {Data: []byte(`{"weight_map":{` + weightMap + "}}")},
			"a":          {Data: safetensorsOf(both, 8)},
			"b":          {Data: safetensorsOf(both, 8)},
		}, "index.json", nnlayers.NewLinear(1, 1))
	}
	expect.NoError(t, load(`"weight":"a"`))
	expect.NoError(t, load(`"weight":"a","bias":"b"`))
	expect.NoError(t, load(`"weight":"a","gone":"a"`))
	expect.Error(t, load(`"weight":"a","gone":"b"`), `several shards hold tensor "bias"`)
}
