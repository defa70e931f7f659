package bert

import (
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' BertModel.
var Architecture = arch.Of[*Model]{
	Names:        []string{"bert"},
	Build:        build,
	Optional:     []string{"pooler"},
	Fit:          fit,
	Describe:     describe,
	KeptSettings: []string{"classifier_dropout"},
}

var supported = arch.Supported{
	"hidden_act":              {`"gelu"`},
	"position_embedding_type": {`"absolute"`},
	"is_decoder":              {"false"},
	"add_cross_attention":     {"false"},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := Config{
		Vocab: 30522, Context: 512, Width: 768, Hidden: 3072, Layers: 12, Heads: 12,
		Dropout: 0.1, AttentionDropout: 0.1,
	}
	if err := folder.Decode(&c, supported); err != nil {
		return nil, err
	}
	if err := arch.CheckLayers(c.Layers); err != nil {
		return nil, err
	}
	return New(c, options...), nil
}

func fit(*Model, *state.File) ([]state.LoadOption, error) {
	olderNames := strings.NewReplacer(
		"LayerNorm.gamma", "LayerNorm.weight",
		"LayerNorm.beta", "LayerNorm.bias",
	)
	isWeight := func(key string) bool { // cls holds the heads of pretraining
		return !strings.HasPrefix(key, "cls.") && key != "embeddings.position_ids"
	}
	return []state.LoadOption{
		state.StripPrefix("bert"), state.Rename(olderNames.Replace), state.Only(isWeight),
	}, nil
}

func describe(m *Model) (arch.Description, error) {
	settings := arch.Settings{"model_type": "bert", "architectures": []string{"BertModel"}}
	return arch.Description{Config: m.Config, Settings: settings}, nil
}
