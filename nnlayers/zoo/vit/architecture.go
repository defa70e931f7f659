package vit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' ViTModel and Dinov2Model, and of their
// image classifiers.
var Architecture = arch.Of[*Model]{
	Names:     []string{"vit", "dinov2"},
	Build:     build,
	Optional:  []string{"pooler"},
	Fit:       fit,
	Describe:  describe,
	Heads:     []arch.Head{vision.Head},
	KeptFiles: []string{vision.PreprocessorFile},
	KeptSettings: []string{
		"encoder_stride", "out_features", "out_indices", "apply_layernorm", "reshape_hidden_states",
	},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := Base()
	if folder.Name == "dinov2" {
		c = DINOv2Base()
	}
	if err := cmp.Or(folder.Decode(&c, nil), arch.CheckLayers(c.Layers)); err != nil {
		return nil, err
	}
	if c.DINOv2 { // each family ignores the other's settings
		c.HeadWidth = 0
	} else {
		c.SwiGLU, c.DropPath = false, 0
	}
	return New(c, options...), nil
}

// keys returns pairs of a part of a key in the model, and that part in a file.
func (c Config) keys() []string {
	keys := []string{
		"layers.", "encoder.layer.",
		".attention.q_proj.", ".attention.attention.query.",
		".attention.k_proj.", ".attention.attention.key.",
		".attention.v_proj.", ".attention.attention.value.",
		".attention.o_proj.", ".attention.output.dense.",
	}
	if !c.DINOv2 {
		return append(keys, ".mlp.fc1.", ".intermediate.dense.", ".mlp.fc2.", ".output.dense.")
	}
	if c.SwiGLU {
		keys = append(keys, ".fc1.", ".weights_in.", ".fc2.", ".weights_out.")
	}
	return append(keys, ".layernorm_before.", ".norm1.", ".layernorm_after.", ".norm2.",
		".scale1", ".layer_scale1.lambda1", ".scale2", ".layer_scale2.lambda1")
}

func fit(m *Model, _ *state.File) ([]state.LoadOption, error) {
	keys := m.Config.keys()
	for pair := range slices.Chunk(keys, 2) {
		slices.Reverse(pair)
	}
	own := state.Rename(strings.NewReplacer(keys...).Replace)
	return []state.LoadOption{state.StripPrefix(m.Layout().Prefix), own}, nil
}

func describe(m *Model) (arch.Description, error) {
	l := m.Layout()
	settings := arch.Settings{"model_type": l.Prefix, "architectures": []string{l.Family + "Model"}}
	if m.Config.DINOv2 { // Config leaves out a zero, which is not the default
		settings["layerscale_value"] = m.Config.LayerScale
	}
	return arch.Description{
		Config:   m.Config,
		Settings: settings,
		Weights:  []state.SaveOption{state.Rename(strings.NewReplacer(m.Config.keys()...).Replace)},
	}, nil
}

// Layout describes the family's classifier.
func (m *Model) Layout() vision.Layout {
	if m.Config.DINOv2 {
		return vision.Layout{
			Family: "Dinov2", Prefix: "dinov2", Out: "classifier", Width: 2 * m.Config.Width,
		}
	}
	return vision.Layout{Family: "ViT", Prefix: "vit", Out: "classifier", Width: m.Config.Width}
}

// AdaptTo removes the pooler, which no head uses.
func (m *Model) AdaptTo(heads.Task, ...nnlayers.Option) { m.Pooler = nil }

// Preprocessor says how to prepare an image for the model.
func (m *Model) Preprocessor() vision.Preprocessor {
	return vision.Preprocessor{ModelType: m.Layout().Prefix, JSON: m.KeptFiles[vision.PreprocessorFile]}
}
