package sentence

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// A Pooling makes one vector of a text's states. Padding has no part in it.
type Pooling string

// The ways to pool, by their names in sentence-transformers.
const (
	First        Pooling = "cls"
	Max          Pooling = "max"
	Mean         Pooling = "mean"
	SumOverRoot  Pooling = "mean_sqrt_len_tokens" // the sum, divided by the root of the count
	WeightedMean Pooling = "weightedmean"         // the nth token counts n times
	Last         Pooling = "lasttoken"
)

var poolings = []Pooling{First, Max, Mean, SumOverRoot, WeightedMean, Last}

// apply pools the states where the mask is true. The ranks count each text's tokens from 1.
func (p Pooling) apply(states, mask, ranks *tensor.Tensor) *tensor.Tensor {
	switch p {
	case First:
		return blocks.FirstToken(states, mask)
	case Max:
		largest, _ := states.MaskedFill(mask.LogicalNot().Unsqueeze(2), math.Inf(-1)).Max(1)
		return largest
	case Mean:
		return blocks.MeanOfTokens(states, mask)
	case SumOverRoot:
		return blocks.MeanOfTokens(states, mask).Mul(mask.SumKeep(1).To(states.DType()).Sqrt())
	case WeightedMean:
		return blocks.WeightedMean(states, ranks.MaskedFill(mask.LogicalNot(), 0))
	case Last:
		return blocks.TokenAt(states, ranks.MaskedFill(mask.LogicalNot(), 0).ArgMax(1))
	}
	kit.Fail("sentence.Model", nil, "there is no pooling %q", p)
	return nil
}

// poolingConfig is a Pooling module's config.json. Newer files list the modes, and older ones have
// a flag for each.
type poolingConfig struct {
	Width         int         `json:"word_embedding_dimension"`
	Modes         poolingList `json:"pooling_mode,omitempty"`
	First         bool        `json:"pooling_mode_cls_token"`
	Max           bool        `json:"pooling_mode_max_tokens"`
	Mean          bool        `json:"pooling_mode_mean_tokens"`
	SumOverRoot   bool        `json:"pooling_mode_mean_sqrt_len_tokens"`
	WeightedMean  bool        `json:"pooling_mode_weightedmean_tokens"`
	Last          bool        `json:"pooling_mode_lasttoken"`
	IncludePrompt bool        `json:"include_prompt"`
}

// flags are in the order of poolings.
func (c *poolingConfig) flags() []*bool {
	return []*bool{&c.First, &c.Max, &c.Mean, &c.SumOverRoot, &c.WeightedMean, &c.Last}
}

func (c *poolingConfig) modes() []Pooling {
	if len(c.Modes) > 0 {
		return c.Modes
	}
	var modes []Pooling
	for i, flag := range c.flags() {
		if *flag {
			modes = append(modes, poolings[i])
		}
	}
	if modes == nil {
		return []Pooling{Mean}
	}
	return modes
}

// setModes uses the flags, which every version reads, unless they would lose the order.
func (c *poolingConfig) setModes(modes []Pooling) {
	for i, flag := range c.flags() {
		*flag = slices.Contains(modes, poolings[i])
	}
	if !slices.Equal(c.modes(), modes) {
		c.Modes = modes
	}
}

// A poolingList is one name or several in JSON.
type poolingList []Pooling

func (l *poolingList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	if err := json.Unmarshal(data, (*[]Pooling)(l)); err != nil {
		return err
	}
	for _, p := range *l {
		if !slices.Contains(poolings, p) {
			return fmt.Errorf("the pooling_mode %q is not supported; these are: %q", p, poolings)
		}
	}
	return nil
}
