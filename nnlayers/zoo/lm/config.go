package lm

import (
	"cmp"
	"fmt"
	"path/filepath"
)

// Config describes a run. A zero field takes the recipe's value in [Start], and the
// saved one in [Resume].
type Config struct {
	// Data is a folder with train.txt and valid.txt, or one text file whose last tenth
	// is held out. Without it, a small model learns the doc comments of Go's standard library.
	Data string `json:"data"`
	// Model is "lstm" or "qrnn", on words, or "gpt", on characters.
	Model  string `json:"model"`
	Embed  int    `json:"embed"`
	Hidden int    `json:"hidden"`
	Layers int    `json:"layers"`
	Seed   uint64 `json:"seed"`
	// BFloat16 computes matrix products in that dtype; the parameters stay float32.
	BFloat16 bool `json:"bfloat16"`
	// TF32 lets a GPU compute float32 products in TF32; see [grad.AllowTF32].
	TF32 bool `json:"tf32,omitempty"`
	// The run ends after Epochs epochs or Steps steps since its start, whichever comes first.
	Epochs int `json:"epochs"`
	Steps  int `json:"steps"`
}

// maxParameters refuses a mistyped size before it exhausts the machine.
const maxParameters = 2e9

// completed returns c with the recipe's values filled in.
func (c Config) completed() (Config, recipe, error) {
	c.Model = cmp.Or(c.Model, "lstm")
	r, known := recipeFor(c)
	if !known {
		return c, r, fmt.Errorf("there is no model %q: want lstm, qrnn or gpt", c.Model)
	}
	if min(c.Embed, c.Hidden, c.Layers, c.Epochs, c.Steps) < 0 {
		return c, r, fmt.Errorf("sizes and limits cannot be negative: %+v", c)
	}
	c.Embed, c.Hidden, c.Layers = cmp.Or(c.Embed, r.embed), cmp.Or(c.Hidden, r.hidden), cmp.Or(c.Layers, r.layers)
	if c.Steps == 0 {
		c.Epochs = cmp.Or(c.Epochs, r.epochs)
	}
	var err error
	if c.Data != "" {
		c.Data, err = filepath.Abs(c.Data) // so that the run resumes from any folder
	}
	return c, r, err
}

func (c Config) checkSize(vocabulary int) error {
	width := float64(max(c.Embed, c.Hidden, 256))
	if about := float64(vocabulary)*float64(c.Embed) + 8*width*width*float64(c.Layers); about > maxParameters {
		return fmt.Errorf("embed %d, hidden %d and %d layers make a model beyond the limit of about %g parameters",
			c.Embed, c.Hidden, c.Layers, maxParameters)
	}
	return nil
}

// resumedBy returns the saved c with what a resumed run may change.
func (c Config) resumedBy(given Config) (Config, error) {
	if err := cmp.Or(
		unchanged("model", c.Model, given.Model), unchanged("embed", c.Embed, given.Embed),
		unchanged("hidden", c.Hidden, given.Hidden), unchanged("layers", c.Layers, given.Layers),
		unchanged("seed", c.Seed, given.Seed), unchanged("bfloat16", c.BFloat16, given.BFloat16),
		unchanged("tf32", c.TF32, given.TF32),
	); err != nil {
		return c, err
	}
	if given.Epochs != 0 || given.Steps != 0 {
		c.Epochs, c.Steps = given.Epochs, given.Steps
	}
	c.Data = cmp.Or(given.Data, c.Data)
	return c, nil
}

func unchanged[T comparable](name string, saved, given T) error {
	if given != *new(T) && given != saved {
		return fmt.Errorf("the run has %s %v and cannot be resumed with %v", name, saved, given)
	}
	return nil
}
