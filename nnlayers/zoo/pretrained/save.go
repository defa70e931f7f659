package pretrained

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained/internal/hub"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/state"
)

// Save writes a model that [Load] knows, and its tokenizer unless that is nil, to a folder that
// Load and transformers or timm read. Each file is replaced in one step, the weights first.
//
// Nothing is written if the model has adapters, or layers that its Config does not describe.
func Save(folder string, model module.Module, tokenizer *Tokenizer) error {
	if err := save(folder, model, tokenizer); err != nil {
		return fmt.Errorf("cannot save to %q: %w", folder, err)
	}
	return nil
}

type object = map[string]any

// A description is how a model is saved: config.json is config with more added.
type description struct {
	config  any
	weights []state.SaveOption
	more    object
}

func describe(model module.Module) (description, error) {
	switch m := model.(type) {
	case *gpt2.Model:
		return describeGPT2(m), nil
	case *llama.Model:
		return describeLlama(m), nil
	case *bert.Model:
		return describeBERT(m), nil
	case *resnet.Model:
		return describeResNet(m), nil
	}
	return description{}, fmt.Errorf("a %T is not GPT-2, Llama, BERT or ResNet; use state.Save", model)
}

func save(folder string, model module.Module, tokenizer *Tokenizer) error {
	d, err := describe(model)
	if err != nil {
		return err
	}
	if err := module.Validate(model); err != nil {
		return err
	}
	files := map[string][]byte{}
	if tokenizer != nil {
		maps.Copy(files, tokenizer.files)
		d.more["bos_token_id"], d.more["eos_token_id"], d.more["pad_token_id"] = tokenizer.special.Start, tokenizer.special.Ends, tokenizer.special.Pad
	}
	for key, p := range module.Parameters(model) {
		if len(p.Parametrizations()) > 0 {
			return fmt.Errorf("%q has an adapter, which other programs would skip; call module.Merge first", key)
		}
		d.more["torch_dtype"] = p.Stored().DType().String()
	}
	if files[configFile], err = d.marshal(); err != nil {
		return err
	}
	if err := checkDescribes(files[configFile], model); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if err := state.Save(filepath.Join(folder, "model.safetensors"), model, d.weights...); err != nil {
		return err
	}
	for name, content := range files {
		if err := hub.Write(filepath.Join(folder, name), bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return nil
}

func (d description) marshal() ([]byte, error) {
	data, err := json.Marshal(d.config)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &d.more); err != nil {
		return nil, err
	}
	return json.MarshalIndent(d.more, "", "  ")
}

// checkDescribes fails unless each tensor of model has its place in what config builds, and no place stays empty.
func checkDescribes(config []byte, model module.Module) error {
	described, _, err := build(config, nnlayers.Uninitialized())
	if err != nil {
		return err
	}
	if m, ok := model.(*bert.Model); ok && m.Pooler == nil {
		described.(*bert.Model).Pooler = nil
	}
	if m, ok := model.(*llama.Model); ok {
		if !slices.Equal(m.Decoder.Rotary.Frequencies, described.(*llama.Model).Decoder.Rotary.Frequencies) {
			return fmt.Errorf("%s cannot describe this model's rotary frequencies; "+
				"build it with a Config.Rope that gives them", configFile)
		}
	}
	have, want := shapes(model), shapes(described)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(have)), slices.Sorted(maps.Keys(want))) {
		if have[key] != want[key] {
			return fmt.Errorf("%s cannot describe this model: %q is %s and would be %s; use state.Save",
				configFile, key, cmp.Or(have[key], "absent"), cmp.Or(want[key], "absent"))
		}
	}
	return nil
}

func shapes(model module.Module) map[string]string {
	byKey := map[string]string{}
	for key, p := range module.Parameters(model) {
		byKey[key] = fmt.Sprint(p.Stored().Shape())
	}
	return byKey
}
