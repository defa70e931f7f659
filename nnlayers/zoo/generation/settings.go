package generation

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// Settings say how tokens are chosen and when a text ends. The zero value takes the best token
// until the model's context is full. Start from [SettingsOf] to get the model's end tokens.
type Settings struct {
	Sampler `json:"-"`

	// MaxNew and MinNew bound the number of new tokens. Where one is 0, MaxLength or MinLength
	// counts, which includes the prompt.
	MaxNew    int `json:"max_new_tokens"`
	MinNew    int `json:"min_new_tokens"`
	MaxLength int `json:"max_length"`
	MinLength int `json:"min_length"`

	// Start is the token that a decoder begins with if it has no prompt, or nil.
	Start *int64 `json:"-"`
	// Ends are the tokens that end a text.
	Ends []int64 `json:"-"`
	// Stop holds strings that end a text, and are left out of it. Only calls that yield text take it.
	Stop []string `json:"-"`
	// StopWhen, unless nil, ends a text after the new tokens for which it returns true.
	StopWhen func(row int, written []int64) bool `json:"-"`

	// RepetitionPenalty above 1 lowers the scores of the tokens in the text so far. Zero stands for 1.
	RepetitionPenalty float64 `json:"repetition_penalty"`
	// NoRepeat, unless 0, is the length of the runs of tokens that may occur only once.
	NoRepeat int `json:"no_repeat_ngram_size"`
	// Banned are runs of tokens that are never completed.
	Banned [][]int64 `json:"bad_words_ids"`
	// Suppress are tokens that are never chosen, and SuppressFirst those that never come first.
	Suppress      []int64 `json:"suppress_tokens"`
	SuppressFirst []int64 `json:"begin_suppress_tokens"`
	// ForceFirst, unless nil, follows a prompt of one token, such as a decoder's start.
	ForceFirst *int64 `json:"forced_bos_token_id"`
	// ForceLast, unless empty, are the only choices for the last token that there is room for.
	ForceLast []int64 `json:"-"`
	// Filter, unless nil, changes the scores in place after the rules above and before the Sampler.
	// It gets the prompt's place in the batch and the text so far, prompt included, which it must
	// not change. A score of -Inf bans a token.
	Filter func(row int, ids []int64, scores []float32) `json:"-"`

	// Beams above 1 is the number of texts that a beam search follows for each prompt.
	Beams int `json:"num_beams"`
	// LengthPenalty is the power of its length that a finished beam's log-probability is divided
	// by, so more favours longer texts. Nil stands for 1.
	LengthPenalty *float64      `json:"length_penalty"`
	EarlyStopping EarlyStopping `json:"early_stopping"`
	// Renormalize makes a beam's scores log-probabilities again after the rules have changed them.
	Renormalize bool `json:"renormalize_logits"`
}

// EarlyStopping says when a beam search ends, once as many texts have finished as it has beams.
type EarlyStopping uint8

// These are early_stopping's false, true and "never".
const (
	// WhenUnlikely waits until no open beam is better than the finished ones at its present length.
	WhenUnlikely EarlyStopping = iota
	// AtOnce does not wait.
	AtOnce
	// WhenImpossible waits until no open beam could be better at any length.
	WhenImpossible
)

func (s *Settings) check() error {
	switch {
	case min(s.MaxNew, s.MinNew, s.MaxLength, s.MinLength) < 0:
		return fmt.Errorf("a count of tokens cannot be negative: MaxNew is %d, MinNew %d, "+
			"MaxLength %d and MinLength %d", s.MaxNew, s.MinNew, s.MaxLength, s.MinLength)
	case s.Beams < 0 || s.NoRepeat < 0 || !(s.RepetitionPenalty >= 0):
		return fmt.Errorf("the settings Beams (%d), NoRepeat (%d) and RepetitionPenalty (%v) "+
			"cannot be negative", s.Beams, s.NoRepeat, s.RepetitionPenalty)
	case math.IsNaN(s.lengthPenalty()):
		return errors.New("the length penalty is NaN")
	case len(s.Stop) > 0:
		return errors.New("stop strings need a tokenizer; call pretrained.Complete, or clear Stop")
	}
	return s.Sampler.check()
}

func (s *Settings) lengthPenalty() float64 { return *cmp.Or(s.LengthPenalty, new(1.0)) }

// longest returns the length, prompt included, at which a text ends. A context of 0 has no end.
func (s *Settings) longest(prompt, context int) (int, error) {
	switch room := context - prompt; {
	case prompt == 0:
		return 0, errors.New("the prompt has no tokens")
	case context > 0 && room <= 0:
		return 0, fmt.Errorf("the prompt has %d tokens, and the model's context holds %d, "+
			"new ones included; shorten it", prompt, context)
	case context > 0 && s.MaxNew > room:
		return 0, fmt.Errorf("the prompt has %d tokens and the model's context holds %d: "+
			"ask for at most %d new ones, not %d", prompt, context, room, s.MaxNew)
	case s.MaxNew > 0:
		return prompt + min(s.MaxNew, math.MaxInt-prompt), nil
	case s.MaxLength > prompt:
		return min(s.MaxLength, cmp.Or(context, math.MaxInt)), nil
	case s.MaxLength > 0:
		return 0, fmt.Errorf("the prompt has %d tokens, and MaxLength allows %d in all; set MaxNew",
			prompt, s.MaxLength)
	case context == 0:
		return 0, errors.New("nothing limits the length of the text; set MaxNew")
	}
	return context, nil
}
