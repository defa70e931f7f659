package modernbert

import (
	"cmp"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' ModernBertModel.
var Architecture = arch.Of[*Model]{
	Names:        []string{"modernbert"},
	Build:        build,
	Fit:          fit,
	Describe:     describe,
	Heads:        append([]arch.Head{sentence.Head}, heads.All...),
	KeptSettings: []string{"cls_token_id"},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := Config{
		Vocab: 50368, Context: 8192, Width: 768, Hidden: 1152, Layers: 22, Heads: 12,
		Padding: new(50283), Window: 128, DecoderBias: true,
	}
	var spelt struct {
		Distance   int     `json:"sliding_window"`
		GlobalBase float64 `json:"global_rope_theta"`
		LocalBase  float64 `json:"local_rope_theta"`
	}
	err := cmp.Or(folder.Decode(&c, arch.Supported{"is_causal": {"false"}}), folder.Decode(&spelt, nil))
	err = cmp.Or(err, arch.CheckLayers(c.Layers), arch.CheckHeadWidth(c.Width/max(c.Heads, 1)))
	if err != nil {
		return nil, err
	}
	c.Window = cmp.Or(2*spelt.Distance, c.Window)
	c.GlobalRope.Base, c.LocalRope.Base = spelt.GlobalBase, spelt.LocalBase
	if err := readRopes(folder, &c); err != nil {
		return nil, err
	}
	return New(c, options...), nil
}

// byType holds something for each type of layer.
type byType[T any] struct {
	Global T `json:"full_attention"`
	Local  T `json:"sliding_attention"`
}

// readRopes lays rope_parameters, and then rope_scaling, over the bases in the older spelling.
func readRopes(folder *arch.Folder, c *Config) error {
	type spelt struct {
		*Rope
		Type string `json:"type"` // the older name of rope_type
	}
	var parameters struct {
		Ropes byType[spelt] `json:"rope_parameters"`
	}
	ropes := &parameters.Ropes
	ropes.Global.Rope, ropes.Local.Rope = &c.GlobalRope, &c.LocalRope
	err := folder.Decode(&parameters, nil)
	for _, given := range []spelt{ropes.Global, ropes.Local} {
		given.Scaling = cmp.Or(given.Scaling, given.Type)
		scaling := struct {
			Rope *Rope `json:"rope_scaling"`
		}{given.Rope}
		err = cmp.Or(err, folder.Decode(&scaling, nil))
	}
	return err
}

func fit(*Model, *state.File) ([]state.LoadOption, error) {
	return []state.LoadOption{state.StripPrefix("model")}, nil
}

func describe(m *Model) (arch.Description, error) {
	complete := func(r Rope, base float64) Rope {
		r.Base, r.Scaling = cmp.Or(r.Base, base), cmp.Or(r.Scaling, "default")
		return r
	}
	c := m.Config
	both := byType[Rope]{complete(c.GlobalRope, globalBase), complete(c.LocalRope, localBase)}
	return arch.Description{Config: c, Settings: arch.Settings{
		"model_type": "modernbert", "architectures": []string{"ModernBertModel"}, "rope_parameters": both,
		"global_rope_theta": both.Global.Base, "local_rope_theta": both.Local.Base, // for transformers 4
	}}, nil
}
