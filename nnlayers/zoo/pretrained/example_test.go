package pretrained_test

import (
	"context"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
)

func Example() {
	const name = "testdata/bert" // or "sentence-transformers/all-MiniLM-L6-v2"
	model, err := pretrained.Load[*bert.Model](context.Background(), name)
	if err != nil {
		panic(err)
	}
	tokenizer, err := pretrained.LoadTokenizer(context.Background(), name)
	if err != nil {
		panic(err)
	}
	ids, mask := tokenizer.EncodeBatch([]string{"One sentence.", "Another, which is longer."}, model.Config.Context)
	embeddings := bert.MeanPool(model.Forward(ids, mask, nil), mask).Normalize(1)
	fmt.Println(embeddings.Shape())
	// Output: [2 16]
}

func ExampleGenerate() {
	const name = "openai-community/gpt2"
	model, err := pretrained.Load[pretrained.LanguageModel](context.Background(), name)
	if err != nil {
		panic(err)
	}
	tokenizer, err := pretrained.LoadTokenizer(context.Background(), name)
	if err != nil {
		panic(err)
	}
	sampler := generation.Sampler{Temperature: 0.8}
	for piece, err := range pretrained.Generate(model, tokenizer, "Once upon a time", 50, sampler) {
		if err != nil {
			panic(err)
		}
		fmt.Print(piece)
	}
}
