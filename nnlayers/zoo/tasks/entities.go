package tasks

import (
	"context"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// An Entity is a run of words with one label. Text is input[Start:End], so the offsets are in bytes.
type Entity struct {
	Label string  `json:"label"`
	Text  string  `json:"text"`
	Start int     `json:"start"`
	End   int     `json:"end"`
	Score float64 `json:"score"` // the mean of the words' probabilities
}

// An EntityFinder finds names and the like. It reads a long text in windows, and never cuts one.
type EntityFinder struct {
	Reading
	model *heads.TokenClassifier
}

// LoadEntityFinder loads a model for token classification.
func LoadEntityFinder(
	ctx context.Context, name string, options ...pretrained.Option,
) (*EntityFinder, error) {
	return load(ctx, source{name, options}, newEntityFinder)
}

func newEntityFinder(
	ctx context.Context, s source, m *heads.TokenClassifier,
) (*EntityFinder, error) {
	r, err := s.reading(ctx, m, m.Body.MaxLength())
	if err != nil {
		return nil, err
	}
	return &EntityFinder{r, m}, nil
}

// Find returns the entities of each text, from left to right. A word has the label of its first
// token, and the label "O" stands for no entity.
func (f *EntityFinder) Find(ctx context.Context, texts []string) ([][]Entity, error) {
	shared := overlap(f.MaxTokens - len(f.tokenizer.Encode("")))
	windows, err := eachInput(ctx, texts, func(text string) ([]tokenizer.Encoding, error) {
		if err := checkUTF8(text); err != nil || text == "" {
			return nil, err
		}
		return f.windows(tokenizer.Text(text), tokenizer.OnlyFirst, f.MaxTokens, shared)
	})
	if err != nil {
		return nil, err
	}
	logits, err := f.runGroups(ctx, windows, f.model.Forward)
	if err != nil {
		return nil, err
	}
	found := make([][]Entity, len(texts))
	for i, text := range texts {
		found[i] = entitiesOf(text, f.words(windows[i], logits[i], shared))
	}
	return found, nil
}

type word struct {
	tokenizer.Span
	Label
}

// words labels each word once. Two windows split what they share in the middle, so that each token
// is judged with text on both sides.
func (f *EntityFinder) words(
	windows []tokenizer.Encoding, logits [][]float32, shared int,
) (words []word) {
	labels, previous := f.model.Labels, -1
	for w, e := range windows {
		tokens := tokensOf(e, 0)
		if w < len(windows)-1 {
			tokens = tokens[:len(tokens)-(shared-shared/2)]
		}
		if w > 0 {
			tokens = tokens[shared/2:]
		}
		for _, i := range tokens {
			if e.Words[i] == previous {
				words[len(words)-1].End = e.Offsets[i].End
				continue
			}
			scores := softmax(logits[w][i*len(labels):][:len(labels)])
			best := slices.Index(scores, slices.Max(scores))
			words, previous = append(words, word{e.Offsets[i], Label{labels[best], scores[best]}}), e.Words[i]
		}
	}
	return words
}

// entitiesOf joins neighbours of one kind, unless the second has a label that begins with "B-".
func entitiesOf(text string, words []word) []Entity {
	entities := []Entity{}
	for len(words) > 0 {
		kind, _ := kindOf(words[0].Name)
		n, sum := 1, words[0].Score
		for ; n < len(words); n++ {
			if next, begins := kindOf(words[n].Name); begins || next != kind {
				break
			}
			sum += words[n].Score
		}
		s := trimmed(text, tokenizer.Span{Start: words[0].Start, End: words[n-1].End})
		if kind != "O" && s.Start < s.End {
			entities = append(entities, Entity{kind, text[s.Start:s.End], s.Start, s.End, sum / float64(n)})
		}
		words = words[n:]
	}
	return entities
}

// kindOf reads labels such as "B-PER". Some schemes mark the end of a name with E- or L-, and a
// name of one word with S- or U-.
func kindOf(label string) (kind string, begins bool) {
	mark, kind, marked := strings.Cut(label, "-")
	if !marked || len(mark) != 1 || !strings.Contains("BIELSU", mark) {
		return label, false
	}
	return kind, strings.Contains("BSU", mark)
}
