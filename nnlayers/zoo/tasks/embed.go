package tasks

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// An Embedder gives each text a vector, as sentence-transformers does.
type Embedder struct {
	Reading
	// Prompt goes before each text of Embed, and the other two before those of EmbedQueries and
	// EmbedDocuments. Loading sets them to the model's own, if its files name any.
	Prompt, QueryPrompt, DocumentPrompt string

	model *sentence.Model
}

// LoadEmbedder loads a model of sentence-transformers, or a plain encoder, whose states it averages.
func LoadEmbedder(
	ctx context.Context, name string, options ...pretrained.Option,
) (*Embedder, error) {
	return load(ctx, source{name, options}, newEmbedder)
}

func newEmbedder(ctx context.Context, s source, model module.Module) (*Embedder, error) {
	var m *sentence.Model
	switch model := model.(type) {
	case *sentence.Model:
		m = model
	case *heads.MaskedLM:
		m = sentence.New(model.Body, sentence.Mean)
	case heads.Encoder:
		m = sentence.New(model, sentence.Mean)
	default:
		return nil, fmt.Errorf("%q is a %T, which does not embed texts", s.name, model)
	}
	r, err := s.reading(ctx, m, m.MaxLength())
	if err != nil {
		return nil, err
	}
	if m.Text.MaxTokens > 0 {
		r.MaxTokens = m.MaxLength() // max_seq_length overrides the tokenizer's limit
	}
	return &Embedder{
		Reading: r, model: m, Prompt: promptOf(m.Text), QueryPrompt: promptOf(m.Text, "query"),
		DocumentPrompt: promptOf(m.Text, "document", "passage", "corpus"),
	}, nil
}

// promptOf returns the first prompt with one of the names. Saved models list empty ones, which
// count only if there is no other.
func promptOf(text sentence.Text, names ...string) string {
	otherwise := text.Prompts[text.DefaultPrompt]
	for _, name := range names {
		if prompt, listed := text.Prompts[name]; prompt != "" {
			return prompt
		} else if listed {
			otherwise = ""
		}
	}
	return otherwise
}

// Embed returns a vector for each text.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	return e.embed(ctx, e.Prompt, texts)
}

// EmbedQueries is Embed for what is searched for.
func (e *Embedder) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return e.embed(ctx, e.QueryPrompt, texts)
}

// EmbedDocuments is Embed for what is searched in.
func (e *Embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return e.embed(ctx, e.DocumentPrompt, texts)
}

func (e *Embedder) embed(ctx context.Context, prompt string, texts []string) ([][]float32, error) {
	prompt = e.lower(prompt)
	encodings, err := eachInput(ctx, texts, func(text string) (tokenizer.Encoding, error) {
		if err := checkUTF8(text); err != nil { // lowering would hide it
			return tokenizer.Encoding{}, err
		}
		if text = prompt + e.lower(text); prompt == "" {
			return e.encode(text)
		}
		return e.encodeTrusting(text, []tokenizer.Span{{Start: len(prompt), End: len(text)}})
	})
	if err != nil {
		return nil, err
	}
	promptTokens := e.countPrompt(prompt)
	return e.run(ctx, encodings, func(ids, mask, types *tensor.Tensor) *tensor.Tensor {
		return e.model.ForwardPrompted(ids, mask, types, promptTokens)
	})
}

func (e *Embedder) lower(text string) string {
	if e.model.Text.LowerCase {
		return strings.ToLower(text)
	}
	return text
}

// countPrompt counts the special tokens before a prompt, and not the one after it.
func (e *Embedder) countPrompt(prompt string) int {
	ids := e.tokenizer.Encode(prompt)
	switch {
	case prompt == "" || len(ids) == 0:
		return 0
	case e.tokenizer.IsSpecial(ids[len(ids)-1]):
		return len(ids) - 1
	}
	return len(ids)
}

// Cosine returns the similarity of two vectors, from -1 to 1, or 0 if one is all zeros. It panics
// if their lengths differ.
func Cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		err := fmt.Errorf("the vectors have %d and %d features", len(a), len(b))
		panic(&tensor.Error{Op: "tasks.Cosine", Err: err})
	}
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	if aa == 0 || bb == 0 {
		return 0
	}
	return ab / math.Sqrt(aa*bb)
}
