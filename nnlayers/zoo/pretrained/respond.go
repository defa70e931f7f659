package pretrained

import (
	"context"
	"iter"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// Respond yields the text that an encoder-decoder, such as T5 or BART, writes for each source. It
// leaves out special tokens and stop strings. Otherwise it is [seq2seq.Generate].
func Respond(
	ctx context.Context, model seq2seq.TextModel, t *Tokenizer, sources []string, s generation.Settings,
) iter.Seq2[generation.Piece, error] {
	ids := make([][]int64, len(sources))
	for row, source := range sources {
		ids[row] = t.Encode(source)
	}
	speller := func(int) generation.Speller {
		return t.NewStream(tokenizer.StreamOptions{SkipSpecial: true})
	}
	return generation.Text(s, speller, func(s generation.Settings) iter.Seq2[generation.Token, error] {
		return seq2seq.Generate(ctx, model, ids, s)
	})
}
