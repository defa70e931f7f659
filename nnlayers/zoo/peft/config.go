// Package peft reads and writes LoRA adapters in the format of Hugging Face's PEFT library.
//
// Most programs need only pretrained.Load, which takes an adapter's folder or name, and
// pretrained.SaveAdapter.
package peft

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/strut/strut/state"
)

// The files of an adapter.
const (
	ConfigFile  = "adapter_config.json"
	WeightsFile = "adapter_model.safetensors"
)

// Config is what an adapter_config.json says beyond the weights, whose keys name the layers.
type Config struct {
	// Base is the folder or Hugging Face name of the model that the adapter is for.
	Base     string `json:"base_model_name_or_path"`
	Revision string `json:"revision,omitempty"`
	// Task is a task_type such as "CAUSAL_LM" or "SEQ_CLS", or empty.
	Task string `json:"task_type,omitempty"`

	Rank    int     `json:"r"`
	Alpha   float64 `json:"lora_alpha"`
	Dropout float64 `json:"lora_dropout"`
	// RankStabilized scales by alpha/√rank instead of alpha/rank.
	RankStabilized bool `json:"use_rslora"`
}

// configFile is Config with the exceptions for single layers.
type configFile struct {
	Config
	Ranks  patterns `json:"rank_pattern"`
	Alphas patterns `json:"alpha_pattern"`
}

// ReadConfig reads adapter_config.json, and refuses by name a setting that Strut does not follow.
func ReadConfig(files fs.FS) (Config, error) {
	c, err := readConfig(files)
	return c.Config, err
}

func readConfig(files fs.FS) (configFile, error) {
	c := configFile{Config: Config{Rank: 8, Alpha: 8}}
	text, err := fs.ReadFile(files, ConfigFile)
	if err != nil {
		return c, err
	}
	var settings map[string]json.RawMessage
	if err = state.DecodeJSON(text, &settings); err == nil {
		err = checkSettings(settings)
	}
	if err == nil {
		err = state.DecodeJSON(text, &c)
	}
	if err == nil && !(c.Dropout >= 0 && c.Dropout <= 1) {
		err = fmt.Errorf("lora_dropout is %v, which is no probability", c.Dropout)
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", ConfigFile, err)
	}
	return c, nil
}

var (
	// The other ways to start an adapter also change the base's weights.
	plainStarts = []string{"true", "false", "null", `"gaussian"`, `"eva"`, `"orthogonal"`}
	// PEFT names its variants of LoRA use_… or …_config, so those of later versions are refused too.
	variant = regexp.MustCompile(`^(use_.*|.*_config|lora_bias|layer_replication|` +
		`target_parameters|trainable_token_indices|alora_invocation_tokens)$`)
	followed = []string{"use_rslora", "eva_config", "runtime_config"}
)

func checkSettings(settings map[string]json.RawMessage) error {
	if kind := string(settings["peft_type"]); kind != `"LORA"` {
		return fmt.Errorf(`peft_type is %s, and only "LORA" is supported`, cmp.Or(kind, "missing"))
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		value := strings.Join(strings.Fields(string(settings[name])), "")
		isOn := !slices.Contains([]string{"null", "false", "{}", "[]"}, value)
		isVariant := variant.MatchString(name) && !slices.Contains(followed, name)
		if isVariant && isOn || name == "init_lora_weights" && !slices.Contains(plainStarts, value) {
			return fmt.Errorf("%s is %.80s, which is not supported; "+
				"in PEFT, merge_and_unload gives a model that loads", name, value)
		}
	}
	return nil
}

// rankAndScale returns those of the layer with that name in transformers.
func (c configFile) rankAndScale(layer string) (int, float64) {
	rank, alpha := c.Ranks.find(layer, float64(c.Rank)), c.Alphas.find(layer, c.Alpha)
	if c.RankStabilized {
		return int(rank), alpha / math.Sqrt(rank)
	}
	return int(rank), alpha / rank
}

// patterns are in the file's order, since the first that matches the end of a name counts.
type patterns []pattern

type pattern struct {
	layers *regexp.Regexp
	value  float64
}

func (p patterns) find(layer string, otherwise float64) float64 {
	for _, candidate := range p {
		if candidate.layers.MatchString(layer) {
			return candidate.value
		}
	}
	return otherwise
}

func (p *patterns) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	} else if start != json.Delim('{') {
		return errors.New("rank_pattern and alpha_pattern must be objects")
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		var next pattern
		if next.layers, err = regexp.Compile(fmt.Sprintf(`^(.*\.)?(%s)$`, key)); err == nil {
			err = decoder.Decode(&next.value)
		}
		if err != nil {
			return fmt.Errorf("the pattern %q: %w", key, err)
		}
		*p = append(*p, next)
	}
	return nil
}
