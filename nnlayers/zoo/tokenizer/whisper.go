package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/internal/languages"
)

// frameWhisper starts a text with the tokens that state its language and task.
func frameWhisper(t *Tokenizer, c *config) (framing, error) {
	names := []string{"startoftranscript"}
	if language := strings.ToLower(c.Language); language != "" {
		names = append(names, cmp.Or(languages.Codes[language], language))
	}
	if c.Task != "" {
		names = append(names, c.Task)
	}
	if !c.Timestamps {
		names = append(names, "notimestamps")
	}
	var start []slot
	for _, name := range names {
		id, ok := t.ID("<|" + name + "|>")
		if !ok {
			return framing{}, fmt.Errorf("the vocabulary lacks Whisper's token <|%s|>", name)
		}
		start = append(start, specialSlot(int32(id), 0))
	}
	end, err := t.needed(EOS)
	return framing{
		single: slices.Concat(start, []slot{{}, specialSlot(end, 0)}),
		pair:   slices.Concat(start, []slot{{}, {text: 1, kind: 1}, specialSlot(end, 1)}),
	}, err
}
