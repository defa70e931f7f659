package modernbert_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/modernbert"
	"github.com/strut/strut/tensor"
)

// built returns the configuration of a folder that has no weights.
func built(t *testing.T, settings string) (modernbert.Config, error) {
	dir := t.TempDir()
	config := `{"model_type": "modernbert", "num_hidden_layers": 2, ` + settings + `}`
	expect.NoError(t, os.WriteFile(filepath.Join(dir, arch.ConfigFile), []byte(config), 0o600))
	folder, err := arch.Open(func(file string) ([]byte, error) {
		return os.ReadFile(filepath.Join(dir, file))
	})
	expect.NoError(t, err)
	want := reflect.TypeFor[*modernbert.Model]()
	plan, err := arch.List{modernbert.Architecture}.Build(folder, want, tensor.Factory{})
	if err != nil {
		return modernbert.Config{}, err
	}
	return plan.Model.(*modernbert.Model).Config, nil
}

func TestSpellingsOfRope(t *testing.T) {
	const old = `"global_rope_theta": 5, "local_rope_theta": 3, `
	linear := func(base float64) modernbert.Rope {
		return modernbert.Rope{Base: base, Scaling: "linear", Factor: 2}
	}
	for settings, want := range map[string][2]modernbert.Rope{
		`"rope_scaling": {}, "rope_parameters": null`:                            {{Base: 5}, {Base: 3}},
		`"rope_scaling": {"rope_type": "linear", "factor": 2}`:                   {linear(5), linear(3)},
		`"rope_parameters": {"sliding_attention": {"rope_theta": 9}}`:            {{Base: 5}, {Base: 9}},
		`"rope_parameters": {"full_attention": {"type": "linear", "factor": 2}}`: {linear(5), {Base: 3}},
	} {
		c, err := built(t, old+settings)
		expect.NoError(t, err)
		if got := [2]modernbert.Rope{c.GlobalRope, c.LocalRope}; got != want {
			t.Errorf("%s gives %+v, want %+v", settings, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for settings, phrase := range map[string]string{
		`"rope_scaling": {"rope_type": "yarn", "factor": 2}`: "yarn",
		`"layer_types": ["full_attention"]`:                  "1 entries for 2 layers",
		`"layer_types": ["full_attention", "chunked"]`:       "chunked",
		`"classifier_pooling": "max"`:                        "classifier_pooling",
		`"hidden_activation": "xielu"`:                       "xielu",
		`"num_attention_heads": 0`:                           "positive sizes",
	} {
		_, err := built(t, settings)
		expect.Error(t, err, phrase)
	}
}
