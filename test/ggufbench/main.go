// Command ggufbench measures a GGUF file in Strut. peer.py does the same in llama.cpp.
//
//	go run ./test/ggufbench start FILE              the time to the first token, and the peak memory
//	go run ./test/ggufbench perplexity FILE TEXT    over the first chunks of a text
package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/test/internal/resident"
)

func main() {
	var commands struct {
		Start      start      `cmd:""`
		Perplexity perplexity `cmd:""`
	}
	parsed := kong.Parse(&commands)
	parsed.FatalIfErrorf(parsed.Run())
}

func load(
	name string, options ...pretrained.Option,
) (pretrained.LanguageModel, *pretrained.Tokenizer, error) {
	ctx, options := context.Background(), append(options, pretrained.Mapped())
	model, err := pretrained.Load[pretrained.LanguageModel](ctx, name, options...)
	if err != nil {
		return nil, nil, err
	}
	tokenizer, err := pretrained.LoadTokenizer(ctx, name)
	return model, tokenizer, err
}

type start struct {
	Model  string `arg:""`
	Prompt string `default:"The capital of France is"`
	Tokens int    `default:"32"`
}

func (s start) Run() error {
	began := time.Now()
	model, tokenizer, err := load(s.Model, pretrained.Compact())
	if err != nil {
		return err
	}
	loaded, first := time.Since(began), time.Duration(0)
	prompt := tokenizer.Encode(s.Prompt)
	for _, err := range pretrained.GenerateIDs(model, prompt, s.Tokens, generation.Sampler{}) {
		if err != nil {
			return err
		}
		if first == 0 {
			first = time.Since(began)
		}
	}
	fmt.Printf("loaded in %d ms, first token at %d ms, peak %d MB\n",
		loaded.Milliseconds(), first.Milliseconds(), resident.Peak()/1e6)
	return nil
}

type perplexity struct {
	Model  string `arg:""`
	Text   string `arg:"" type:"existingfile"`
	Chunks int    `default:"8"`
}

// As in llama.cpp's own tool, each chunk is read afresh and its second half is scored.
const chunkTokens = 512

func (p perplexity) Run() error {
	model, tokenizer, err := load(p.Model)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(p.Text)
	if err != nil {
		return err
	}
	ids := tokenizer.Encode(string(text))
	if p.Chunks < 1 || p.Chunks > len(ids)/chunkTokens {
		return fmt.Errorf("the text has %d chunks", len(ids)/chunkTokens)
	}
	const first, scored = chunkTokens / 2, chunkTokens/2 - 1
	loss := 0.0
	for chunk := range p.Chunks {
		loss += grad.Infer(func(ids *tensor.Tensor) *tensor.Tensor {
			logits := model.Forward(ids.Unsqueeze(0)).Squeeze(0).Narrow(0, first, scored)
			return logits.CrossEntropy(ids.Narrow(0, first+1, scored))
		}, tensor.FromSlice(ids[chunk*chunkTokens:][:chunkTokens])).Item()
	}
	fmt.Printf("perplexity %.4f over %d tokens; the text has %d\n",
		math.Exp(loss/float64(p.Chunks)), p.Chunks*scored, len(ids))
	return nil
}
