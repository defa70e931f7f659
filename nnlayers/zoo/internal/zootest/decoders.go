package zootest

import (
	_ "embed"
	"encoding/json"
	"slices"
	"testing"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

//go:embed decoders.json
var generationConfigs []byte

// RunDecoder is the twin of run in decoders.py. It continues the prompts in one batch, with each of
// the settings in decoders.json, where transformers continued each alone.
func RunDecoder(t *testing.T, model pretrained.TrainableLanguageModel, inputs state.Dict) state.Dict {
	ids, mask := inputs["ids"], inputs["mask"].To(tensor.Bool)
	outputs := state.Dict{"logits": model.ForwardAt(ids, mask, mask)}
	var prompts [][]int64
	for row := range ids.Size(0) {
		prompts = append(prompts, tensor.ToSlice[int64](ids.At(row).MaskedSelect(mask.At(row))))
	}
	var configs []json.RawMessage
	must(t, json.Unmarshal(generationConfigs, &configs))
	extras := arch.ExtrasOf(model)
	defer func(loaded arch.Extras) { *extras = loaded }(*extras)
	var written []int64
	for _, config := range configs[:int(inputs["configs"].Item())] {
		extras.KeptFiles = map[string][]byte{generation.ConfigFile: config}
		settings, err := generation.SettingsOf(model)
		must(t, err)
		texts, err := generation.Collect(generation.Continue(t.Context(), model, prompts, settings))
		must(t, err)
		for _, text := range texts {
			written = slices.Concat(written, text, slices.Repeat([]int64{-1}, 12-len(text)))
		}
	}
	outputs["written"] = tensor.FromSlice(written).Reshape(-1, len(prompts), 12)
	return outputs
}
