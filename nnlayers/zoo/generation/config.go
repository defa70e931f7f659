package generation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/state"
)

// ConfigFile holds a model's settings. An architecture lists it among its KeptFiles.
const ConfigFile = "generation_config.json"

// ConfigKeys returns the settings that older models have in config.json. An architecture lists them
// among its KeptSettings.
func ConfigKeys() []string {
	followed := strings.Fields(`max_new_tokens min_new_tokens max_length min_length stop_strings
		do_sample temperature top_k top_p min_p repetition_penalty no_repeat_ngram_size bad_words_ids
		suppress_tokens begin_suppress_tokens forced_bos_token_id forced_eos_token_id num_beams
		length_penalty early_stopping renormalize_logits`)
	return slices.AppendSeq(followed, maps.Keys(unsupported))
}

// unsupported are the settings that change a text and that a Loop does not follow, each with the
// value that turns it off, if that is not null.
var unsupported = map[string]string{
	"typical_p": "1", "epsilon_cutoff": "0", "eta_cutoff": "0", "top_h": "", "penalty_alpha": "0",
	"num_beam_groups": "1", "num_return_sequences": "1", "guidance_scale": "1", "dola_layers": "",
	"encoder_repetition_penalty": "1", "encoder_no_repeat_ngram_size": "0", "sequence_bias": "",
	"exponential_decay_length_penalty": "", "force_words_ids": "", "constraints": "", "max_time": "",
	"token_healing": "false", "watermarking_config": "",
}

// SettingsOf returns the settings that a model was loaded with: those of generation_config.json or,
// if it had none, of config.json. What they leave out is as in transformers, except that nothing
// but the context limits the length. If one cannot be followed the error names it, and the others
// are returned with it.
func SettingsOf(model module.Module) (Settings, error) {
	extras := arch.ExtrasOf(model)
	file, data, err := ConfigFile, extras.KeptFiles[ConfigFile], error(nil)
	if data == nil {
		file = arch.ConfigFile
		if data, err = json.Marshal(extras.KeptSettings); err != nil {
			return Settings{}, err
		}
	}
	s, err := parse(data)
	if err != nil {
		return s, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

func parse(data []byte) (Settings, error) {
	c := struct {
		Settings
		Sample       bool                     `json:"do_sample"`
		Temperature  float64                  `json:"temperature"`
		TopK         int                      `json:"top_k"`
		TopP         *float64                 `json:"top_p"`
		MinP         float64                  `json:"min_p"`
		TextStart    *int64                   `json:"bos_token_id"`
		DecoderStart *int64                   `json:"decoder_start_token_id"`
		Ends         blocks.OneOrMore[int64]  `json:"eos_token_id"`
		ForceLast    blocks.OneOrMore[int64]  `json:"forced_eos_token_id"`
		Stop         blocks.OneOrMore[string] `json:"stop_strings"`
	}{Temperature: 1, TopK: 50}
	var all map[string]any
	if err := cmp.Or(state.DecodeJSON(data, &c), state.DecodeJSON(data, &all)); err != nil {
		return Settings{}, err
	}
	s := c.Settings
	s.Start, s.Ends, s.ForceLast = cmp.Or(c.DecoderStart, c.TextStart), c.Ends, c.ForceLast
	s.Stop, s.TopK, s.MinP = c.Stop, c.TopK, c.MinP
	if c.TopP != nil {
		s.TopP = max(*c.TopP, 1e-30) // 0 keeps one token in the file, and all in a Sampler
	}
	if c.Sample {
		s.Temperature = c.Temperature
	}
	for _, key := range slices.Sorted(maps.Keys(unsupported)) {
		if value := all[key]; value != nil && fmt.Sprint(value) != unsupported[key] {
			return s, fmt.Errorf("%s is %.80s, which is not supported", key, fmt.Sprint(value))
		}
	}
	return s, nil
}

// UnmarshalJSON reads early_stopping.
func (e *EarlyStopping) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case "false", "null":
		*e = WhenUnlikely
	case "true":
		*e = AtOnce
	case `"never"`:
		*e = WhenImpossible
	default:
		return fmt.Errorf(`early_stopping is %.80s, not true, false or "never"`, data)
	}
	return nil
}
