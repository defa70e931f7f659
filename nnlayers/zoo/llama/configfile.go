package llama

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/strut/strut/nnlayers/zoo/arch"
)

var supported = arch.Supported{
	"rope_interleaved":            {"false"},
	"is_causal":                   {"true"},
	"use_bidirectional_attention": {"false"},
}

// configFile is config.json, in which much has had several spellings.
type configFile struct {
	Config
	// For these, null is not the same as absent.
	KVHeads *int `json:"num_key_value_heads"`
	Window  *int `json:"sliding_window"`

	UseWindow       bool   `json:"use_sliding_window"`     // Qwen's
	FullLayers      int    `json:"max_window_layers"`      // Qwen's first layers do not slide
	FullEvery       int    `json:"sliding_window_pattern"` // nor does Gemma's every sixth
	GemmaActivation string `json:"hidden_activation"`

	Parameters struct {
		ropeEntry
		Full    ropeEntry `json:"full_attention"`
		Sliding ropeEntry `json:"sliding_attention"`
	} `json:"rope_parameters"`
	// Before version 5, transformers wrote these.
	Scaling         ropeEntry `json:"rope_scaling"`
	Base            float64   `json:"rope_theta"`
	SlidingBase     float64   `json:"rope_local_base_freq"`
	Share           float64   `json:"partial_rotary_factor"`
	OriginalContext int       `json:"original_max_position_embeddings"`
}

type ropeEntry struct {
	Rope
	Type string `json:"type,omitempty"` // the older name of rope_type
}

// readConfig returns what transformers would make of the folder's config.json.
func readConfig(folder *arch.Folder) (Config, error) {
	name := cmp.Or(otherNames[folder.Name], folder.Name)
	f := families[name]
	file := configFile{
		Config: f.defaults, KVHeads: new(f.defaults.KVHeads), Window: new(f.defaults.Window),
		FullLayers: 28, FullEvery: 6,
	}
	if file.Pad != nil {
		file.Pad = new(*file.Pad) // decoding writes through the pointer
	}
	if err := decodeText(folder, &file); err != nil {
		return Config{}, err
	}
	c := file.Config
	c.Family, c.KVHeads, c.Window = name, *cmp.Or(file.KVHeads, new(0)), *cmp.Or(file.Window, new(0))
	if err := cmp.Or(arch.CheckLayers(c.Layers), arch.CheckHeadWidth(c.headWidth())); err != nil {
		return Config{}, err
	}
	if f.optionalWindow && !file.UseWindow {
		c.Window = 0
	}
	if f.gemma {
		c.Activation = file.GemmaActivation
	}
	if c.LayerTypes == nil && c.Window > 0 && (f.gemma || f.optionalWindow) {
		c.LayerTypes = layerTypes(c.Layers, func(layer int) bool {
			if f.gemma {
				return (layer+1)%max(file.FullEvery, 1) != 0
			}
			return layer >= file.FullLayers
		})
	}
	c.Rope, c.SlidingRope = file.ropes(f)
	c.dropForeign()
	return c, nil
}

// decodeText decodes config.json, or its text model if it also describes one for images.
func decodeText(folder *arch.Folder, file *configFile) error {
	if folder.Name != multimodal {
		return folder.Decode(file, supported)
	}
	whole := struct {
		Text     json.RawMessage `json:"text_config"`
		TiedHead bool            `json:"tie_word_embeddings"`
	}{[]byte("{}"), true}
	if err := folder.Decode(&whole, nil); err != nil {
		return err
	}
	text, err := arch.Open(func(string) ([]byte, error) { return whole.Text, nil })
	if err == nil {
		err = text.Decode(file, supported)
	}
	if err != nil {
		return fmt.Errorf("text_config: %w", err)
	}
	file.TiedHead, file.LogitCap = whole.TiedHead, 0 // the whole model's head has no cap
	return nil
}

func layerTypes(layers int, slides func(layer int) bool) (types []string) {
	for layer := range layers {
		if slides(layer) {
			types = append(types, sliding)
		} else {
			types = append(types, full)
		}
	}
	return types
}

func (c configFile) ropes(f family) (main, forSliding Rope) {
	given := c.Parameters.ropeEntry
	if f.gemma {
		given, c.Base = c.Parameters.Full, cmp.Or(c.Parameters.Full.Base, c.Base, 1e6)
		forSliding = c.completed(c.Parameters.Sliding, cmp.Or(c.SlidingBase, defaultBase))
		// Gemma's rope_scaling amends the entry, where that of the others replaces it.
		given.Scaling = cmp.Or(given.Scaling, given.Type, "default")
		amendments, _ := json.Marshal(c.Scaling) // both were decoded from JSON
		_ = json.Unmarshal(amendments, &given)
	} else if !reflect.ValueOf(c.Scaling).IsZero() {
		given = c.Scaling
	}
	main = c.completed(given, c.Base)
	if f.phi && (main.Scaling == "su" || main.Scaling == "yarn" || main.Scaling == "longrope") {
		main.Scaling, main.OriginalContext = "longrope", cmp.Or(c.OriginalContext, 4096)
	}
	return main, forSliding
}

// completed adds what stands outside the entry.
func (c configFile) completed(e ropeEntry, base float64) Rope {
	e.Base, e.Scaling, e.Share = cmp.Or(e.Base, base), cmp.Or(e.Scaling, e.Type), cmp.Or(e.Share, c.Share)
	if e.Scaling == "llama3" || e.Scaling == "yarn" || e.Scaling == "longrope" {
		e.OriginalContext = cmp.Or(c.OriginalContext, e.OriginalContext)
	}
	return e.Rope
}

// written returns c with nothing left to a family's defaults, and the other settings that it needs.
func (c Config) written() (Config, arch.Settings) {
	f := c.family()
	c.Family, c.Activation, c.Eps = cmp.Or(c.Family, "llama"), c.activation(), c.eps()
	c.KVHeads, c.HeadWidth, c.Rope = c.kvHeads(), c.headWidth(), c.Rope.written(c.Context)
	// Before version 5, transformers reads rope_theta and the like in place of rope_parameters.
	s := arch.Settings{"architectures": []string{f.class}, "rope_theta": c.Rope.Base}
	if c.Rope.Scaling != "default" {
		s["rope_scaling"] = c.Rope
	}
	if f.window && c.Window == 0 {
		s["sliding_window"] = nil
	}
	if c.Pad == nil && f.defaults.Pad != nil {
		s["pad_token_id"] = nil
	}
	if f.gemma || f.optionalWindow {
		s["layer_types"] = layerTypes(c.Layers, func(layer int) bool { return c.window(layer) > 0 })
	}
	switch {
	case f.optionalWindow:
		s["use_sliding_window"] = c.Window > 0
	case f.gemma:
		forSliding := c.SlidingRope.written(c.Context)
		s["rope_parameters"] = map[string]Rope{full: c.Rope, sliding: forSliding}
		s["rope_local_base_freq"], s["hidden_activation"] = forSliding.Base, c.Activation
		c.Activation, c.ScoreWidth = "", cmp.Or(c.ScoreWidth, float64(c.HeadWidth))
	case f.phi:
		s["partial_rotary_factor"] = cmp.Or(c.Rope.Share, 1)
		s["original_max_position_embeddings"] = cmp.Or(c.Rope.OriginalContext, c.Context)
	}
	return c, s
}

func (r Rope) written(context int) Rope {
	r.Base, r.Scaling = cmp.Or(r.Base, defaultBase), cmp.Or(r.Scaling, "default")
	if r.Scaling == "yarn" {
		r.Factor = cmp.Or(r.Factor, float64(context)/float64(cmp.Or(r.OriginalContext, context)))
	}
	return r
}
