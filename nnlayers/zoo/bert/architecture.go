package bert

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' BertModel and its relatives.
var Architecture = arch.Of[*Model]{
	Names:    []string{"bert", "distilbert", "roberta", "xlm-roberta", "mpnet"},
	Build:    build,
	Optional: []string{"pooler"},
	Fit:      fit,
	Describe: describe,
	Heads:    append([]arch.Head{sentence.Head}, heads.All...),
	KeptSettings: []string{
		"sinusoidal_pos_embds", "sbert_ce_default_activation_function", "sentence_transformers",
	},
}

// A member is how transformers spells a family.
type member struct {
	class, prefix string
	vocab         int
	// spellings pairs pieces of BERT's keys with the family's. The first that matches counts.
	spellings []string
}

var members = map[Family]member{
	BERT:       {class: "Bert", prefix: "bert", vocab: 30522},
	RoBERTa:    {class: "Roberta", prefix: "roberta", vocab: 50265},
	XLMRoBERTa: {class: "XLMRoberta", prefix: "roberta", vocab: 30522},
	DistilBERT: {class: "DistilBert", prefix: "distilbert", vocab: 30522, spellings: []string{
		"encoder.layer", "transformer.layer",
		"self.query", "q_lin", "self.key", "k_lin", "self.value", "v_lin",
		"attention.output.dense", "attention.out_lin", "attention.output.LayerNorm", "sa_layer_norm",
		"intermediate.dense", "ffn.lin1", "output.dense", "ffn.lin2",
		"output.LayerNorm", "output_layer_norm",
	}},
	MPNet: {class: "MPNet", prefix: "mpnet", vocab: 30527, spellings: []string{
		"self.query", "attn.q", "self.key", "attn.k", "self.value", "attn.v",
		"attention.output.dense", "attention.attn.o", "attention.output.LayerNorm", "attention.LayerNorm",
	}},
}

var supported = arch.Supported{
	"position_embedding_type": {`"absolute"`},
	"is_decoder":              {"false"},
	"add_cross_attention":     {"false"},
	"is_causal":               {"false"},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := Config{
		Context: 512, Width: 768, Hidden: 3072, Layers: 12, Heads: 12,
		Dropout: 0.1, AttentionDropout: 0.1,
	}
	if folder.Name != "bert" {
		c.Family = Family(folder.Name)
	}
	c.Vocab = members[c.Family].vocab
	if c.positionPadding() == nil {
		c.Padding = new(0)
	}
	var err error
	if c.Family == DistilBERT {
		err = decodeDistil(folder, &c)
	} else {
		err = folder.Decode(&c, supported)
	}
	if err := cmp.Or(err, arch.CheckLayers(c.Layers)); err != nil {
		return nil, err
	}
	return New(c, options...), nil
}

func decodeDistil(folder *arch.Folder, c *Config) error {
	c.Layers, c.ClassifierDropout, c.AnswerDropout = 6, new(0.2), 0.1
	aliases := struct { // transformers takes these too, and prefers them
		Width  *int `json:"hidden_size"`
		Layers *int `json:"num_hidden_layers"`
		Heads  *int `json:"num_attention_heads"`
	}{&c.Width, &c.Layers, &c.Heads}
	return cmp.Or(folder.Decode((*distilConfig)(c), supported), folder.Decode(&aliases, nil))
}

func fit(m *Model, _ *state.File) ([]state.LoadOption, error) {
	family := members[m.Config.Family]
	backwards := slices.Clone(family.spellings)
	slices.Reverse(backwards)
	return []state.LoadOption{
		state.StripPrefix(family.prefix), state.Rename(strings.NewReplacer(backwards...).Replace),
	}, nil
}

func describe(m *Model) (arch.Description, error) {
	c, family := m.Config, members[m.Config.Family]
	d := arch.Description{
		Config: c,
		Settings: arch.Settings{
			"model_type":    cmp.Or(c.Family, "bert"),
			"architectures": []string{family.class + "Model"},
		},
		Weights: []state.SaveOption{state.Rename(strings.NewReplacer(family.spellings...).Replace)},
	}
	if padding := c.positionPadding(); padding != nil {
		d.Settings["pad_token_id"] = *padding // a tokenizer's would shift the positions
	}
	if c.Family == DistilBERT {
		if c.eps() != defaultEps {
			return d, errors.New("DistilBERT's config.json cannot hold an Eps; use state.Save")
		}
		c.ClassifierDropout = new(c.classifierDropout())
		d.Config = distilConfig(c)
	}
	return d, nil
}
