package main

import (
	"cmp"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

// generationFlags replace a model's own settings where they are given.
type generationFlags struct {
	Tokens            positive `placeholder:"N" help:"How many tokens to add, unless the model ends the text sooner (default: 100, or 1000 with --chat, or an encoder-decoder's own)."`
	MinTokens         *uint    `placeholder:"N" help:"How many tokens to add before the text may end."`
	Temperature       *float64 `placeholder:"T" help:"Lower is more predictable; 0 always takes the likeliest token (default: 0.8, or 0 with --beams, or an encoder-decoder's own)."`
	TopK              positive `placeholder:"N" help:"Choose among only this many of the likeliest tokens."`
	TopP              *float64 `placeholder:"P" help:"Choose among the fewest tokens whose probabilities add up to this."`
	MinP              *float64 `placeholder:"P" help:"Choose among the tokens that have this share of the best one's probability."`
	RepetitionPenalty *float64 `placeholder:"R" help:"Above 1, make the tokens of the text so far less likely."`
	NoRepeat          *uint    `placeholder:"N" help:"Let no run of this many tokens occur twice."`
	Stop              []string `sep:"none" placeholder:"TEXT" help:"End before this text. May be repeated."`
	Beams             positive `placeholder:"N" help:"Search this many texts at once, and print the best."`
	LengthPenalty     *float64 `placeholder:"L" help:"More makes a beam search prefer longer texts."`
	Seed              *uint64  `placeholder:"N" help:"Repeat a sample (default: another each time)."`
}

const (
	textTokens, replyTokens = 100, 1000
	usualTemperature        = 0.8
)

// needsPretrained reports whether a flag is given that is not a sampler's.
func (f generationFlags) needsPretrained() bool {
	return f.MinTokens != nil || f.RepetitionPenalty != nil || f.NoRepeat != nil ||
		f.Stop != nil || f.Beams != 0 || f.LengthPenalty != nil
}

// forDecoder takes the length, the temperature and top-k from the command alone.
func (f generationFlags) forDecoder(own generation.Settings, tokens int) generation.Settings {
	own.MaxNew, own.Temperature, own.TopK = tokens, usualTemperature, 0
	if cmp.Or(int(f.Beams), own.Beams) > 1 {
		own.Temperature = 0
	}
	return f.over(own)
}

// forEncoderDecoder keeps all the model's settings: a translation is not improved by chance.
func (f generationFlags) forEncoderDecoder(own generation.Settings) generation.Settings {
	if own.MaxNew == 0 && own.MaxLength == 0 {
		own.MaxNew = textTokens
	}
	return f.over(own)
}

func (f generationFlags) over(s generation.Settings) generation.Settings {
	s.MaxNew, s.TopK = cmp.Or(int(f.Tokens), s.MaxNew), cmp.Or(int(f.TopK), s.TopK)
	s.Beams, s.LengthPenalty = cmp.Or(int(f.Beams), s.Beams), cmp.Or(f.LengthPenalty, s.LengthPenalty)
	replace(&s.Temperature, f.Temperature)
	replace(&s.TopP, f.TopP)
	replace(&s.MinP, f.MinP)
	replace(&s.RepetitionPenalty, f.RepetitionPenalty)
	if f.MinTokens != nil {
		s.MinNew, s.MinLength = int(*f.MinTokens), 0
	}
	if f.NoRepeat != nil {
		s.NoRepeat = int(*f.NoRepeat)
	}
	if f.Stop != nil {
		s.Stop = f.Stop
	}
	s.Stream = tensor.NewStream()
	if f.Seed != nil {
		s.Stream = tensor.NewGenerator(*f.Seed)
	}
	return s
}

func replace(setting, flag *float64) {
	if flag != nil {
		*setting = *flag
	}
}
