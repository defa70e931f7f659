package whisper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor/data/audio/mel"
)

// Architecture loads and saves the folders of transformers' WhisperForConditionalGeneration.
var Architecture = arch.Of[*Model]{
	Names:        []string{"whisper"},
	Build:        build,
	Fit:          fit,
	Describe:     describe,
	KeptSettings: append(generation.ConfigKeys(), forcedKey),
	KeptFiles:    []string{generation.ConfigFile},
}

const melFile = "preprocessor_config.json"

// extractor is the content of melFile.
type extractor struct {
	mel.Config
	Type string `json:"feature_extractor_type"`
	Side string `json:"padding_side"`
}

func extractorOf(m *Model) extractor { return extractor{m.Mel, "WhisperFeatureExtractor", "right"} }

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	if folder.HasClass("ForCausalLM") || folder.HasClass("ForAudioClassification") {
		return nil, errors.New("half of a Whisper, its encoder or its decoder alone, is not supported")
	}
	c := Tiny()
	c.Start, c.Padding = 50257, 50256 // transformers' defaults are those of the English models
	if err := folder.Decode(&c, arch.Supported{"is_causal": {}}); err != nil {
		return nil, err
	}
	m := New(c, options...)
	e := extractorOf(m)
	_, err := folder.ReadJSON(melFile, &e)
	// A whole processor saves the same settings here, since version 5 of transformers.
	_, nestedErr := folder.ReadJSON("processor_config.json", &struct {
		Extractor *extractor `json:"feature_extractor"`
	}{&e})
	if err := cmp.Or(err, nestedErr, e.Check()); err != nil {
		return nil, err
	}
	if e.Side != "right" {
		return nil, fmt.Errorf("%s: padding_side is %q, which is not supported", melFile, e.Side)
	}
	m.Mel = e.Config
	return m, nil
}

func fit(*Model, *state.File) ([]state.LoadOption, error) {
	return []state.LoadOption{state.StripPrefix("model")}, nil
}

func describe(m *Model) (arch.Description, error) {
	c := m.Config
	c.Activation, c.Tied = cmp.Or(c.Activation, "gelu"), m.ProjOut.Weight == m.Decoder.Tokens.Weight
	rename := func(key string) string {
		if !strings.HasPrefix(key, "proj_out.") {
			return "model." + key
		} else if c.Tied {
			return ""
		}
		return key
	}
	features, err := json.MarshalIndent(extractorOf(m), "", "  ")
	return arch.Description{
		Config:  c,
		Files:   map[string][]byte{melFile: features},
		Weights: []state.SaveOption{state.Rename(rename)},
		Settings: arch.Settings{
			"model_type": "whisper", "architectures": []string{"WhisperForConditionalGeneration"},
		},
	}, err
}
