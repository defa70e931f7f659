package llama

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' LlamaForCausalLM.
var Architecture = arch.Of[*Model]{
	Names:     []string{"llama"},
	Build:     build,
	Fit:       fit,
	Describe:  describe,
	KeptFiles: []string{"generation_config.json"},
}

var supported = arch.Supported{
	"hidden_act":            {`"silu"`, `"swish"`},
	"attention_dropout":     {"0"},
	"partial_rotary_factor": {"1"},
	"rope_interleaved":      {"false"},
	"is_causal":             {"true"},
}

// configFile is config.json, in which the rotary embedding has had several spellings.
type configFile struct {
	Config
	Parameters ropeEntry `json:"rope_parameters"`
	// Before version 5, transformers wrote these.
	Base    float64   `json:"rope_theta"`
	Scaling ropeEntry `json:"rope_scaling"`
}

type ropeEntry struct {
	Rope
	Type string // the older name of rope_type
}

func (c configFile) rope() Rope {
	given := c.Parameters
	if c.Scaling != (ropeEntry{}) {
		given = c.Scaling
	}
	given.Base, given.Scaling = cmp.Or(given.Base, c.Base), cmp.Or(given.Scaling, given.Type)
	return given.Rope
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := configFile{
		Config: Config{Vocab: 32000, Context: 2048, Width: 4096, Hidden: 11008, Layers: 32, Heads: 32},
	}
	if err := folder.Decode(&c, supported); err != nil {
		return nil, err
	}
	if err := cmp.Or(arch.CheckLayers(c.Layers), arch.CheckHeadWidth(c.headWidth())); err != nil {
		return nil, err
	}
	c.Rope = c.rope()
	return New(c.Config, options...), nil
}

func fit(*Model, *state.File) ([]state.LoadOption, error) {
	isWeight := func(key string) bool { return !strings.HasSuffix(key, ".rotary_emb.inv_freq") }
	return []state.LoadOption{state.Only(isWeight)}, nil
}

func describe(m *Model) (arch.Description, error) {
	c := m.Config
	if !slices.Equal(m.Decoder.Rotary.Frequencies, c.Rope.embedding(c.headWidth()).Frequencies) {
		return arch.Description{}, errors.New("config.json cannot describe this model's rotary " +
			"frequencies; build it with a Config.Rope that gives them")
	}
	c.Rope.Base, c.Rope.Scaling = cmp.Or(c.Rope.Base, defaultBase), cmp.Or(c.Rope.Scaling, "default")
	c.TiedHead = m.LMHead.Weight == m.Decoder.Tokens.Weight
	d := arch.Description{Config: c, Settings: arch.Settings{
		"model_type":    "llama",
		"architectures": []string{"LlamaForCausalLM"},
		"rope_theta":    c.Rope.Base,
	}}
	if c.Rope.Scaling != "default" {
		d.Settings["rope_scaling"] = c.Rope // transformers before version 5 reads only this
	}
	if c.TiedHead {
		isNotHead := func(key string) bool { return key != "lm_head.weight" }
		d.Weights = []state.SaveOption{state.Only(isNotHead)}
	}
	return d, nil
}
