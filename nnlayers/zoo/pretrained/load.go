package pretrained

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// Load returns the model in the folder name or, if there is none, the one with that Hugging Face
// name. M is *gpt2.Model, *llama.Model, *bert.Model or *resnet.Model, or an interface such as
// [LanguageModel] to take whichever the files describe.
//
// The model is in eval mode, and float32 whatever the files hold. Every weight comes from the
// files: none is drawn at random. What config.json asks for and the model cannot do is an error.
func Load[M module.Module](ctx context.Context, name string, options ...Option) (M, error) {
	model, err := load[M](ctx, name, options)
	if err != nil {
		var none M
		return none, fmt.Errorf("cannot load %q: %w", name, err)
	}
	return model, nil
}

const configFile = "config.json"

// mostBlocks and widestHead are far above any real model's, and stop a damaged config.json from using up memory.
const mostBlocks, widestHead = 4096, 65536

func load[M module.Module](ctx context.Context, name string, options []Option) (model M, err error) {
	s, err := open(ctx, name, options)
	if err != nil {
		return model, err
	}
	config, err := s.read(ctx, configFile)
	if err != nil {
		return model, err
	}
	built, fit, err := build(config, nnlayers.Uninitialized(), nnlayers.WithFactory(s.factory))
	if err != nil {
		return model, fmt.Errorf("%s: %w", configFile, err)
	}
	model, ok := built.(M)
	if !ok {
		return model, fmt.Errorf("it is a %T, not a %v", built, reflect.TypeFor[M]())
	}
	weights, err := s.weights(ctx)
	if err != nil {
		return model, err
	}
	defer weights.Close()
	if err := weights.Load(model, append(fit(weights), state.ConvertDTypes())...); err != nil {
		return model, err
	}
	module.Eval(model)
	return model, nil
}

// A fitter returns the options that load weights into its model, and may drop optional parts that they lack.
type fitter func(weights *state.File) []state.LoadOption

func build(config []byte, options ...nnlayers.Option) (model module.Module, fit fitter, err error) {
	var kind struct {
		Transformers string `json:"model_type"`
		Timm         string `json:"architecture"`
	}
	if err := json.Unmarshal(config, &kind); err != nil {
		return nil, nil, err
	}
	builder := map[string]func([]byte, []nnlayers.Option) (module.Module, fitter, error){
		"gpt2": buildGPT2, "llama": buildLlama, "bert": buildBERT,
	}[kind.Transformers]
	if _, ok := timmResNets[kind.Timm]; ok {
		builder = buildResNet
	}
	if builder == nil {
		return nil, nil, fmt.Errorf("the architecture %q is not supported; gpt2, llama, bert and timm's plain ResNets are",
			cmp.Or(kind.Transformers, kind.Timm))
	}
	failure := tensor.Try(func() { model, fit, err = builder(config, options) })
	return model, fit, cmp.Or(failure, err)
}

// supported lists the values, as JSON, that settings may have. A setting may always be null or absent.
type supported map[string][]string

// decode fills in config, unless the file has a setting that the model would not follow.
func (s supported) decode(data []byte, config any) error {
	var given map[string]any
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value, _ := json.Marshal(given[key]) // in one spelling: 0.0 becomes 0
		if given[key] == nil || slices.Contains(s[key], string(value)) {
			continue
		}
		if len(s[key]) == 0 {
			return fmt.Errorf("%s is not supported", key)
		}
		return fmt.Errorf("%s is %.80s, and only %s is supported", key, value, s[key][0])
	}
	return json.Unmarshal(data, config)
}

func checkBlocks(counts ...int) error {
	if most := slices.Max(counts); most > mostBlocks {
		return fmt.Errorf("%d layers are more than the limit of %d", most, mostBlocks)
	}
	return nil
}
