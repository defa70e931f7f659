// Command search finds the lines of a file that answer a question. An embedding model picks a few
// candidates cheaply, and a reranker reads each of those with the question.
//
//	CGO_ENABLED=0 go build ./examples/search
//	./search notes.txt "How do I reset my password?"
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/tasks"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: search FILE QUESTION")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	passages := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	index, err := newIndex(ctx, passages,
		"sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2")
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.search(ctx, os.Args[2], 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range best(hits, 3) {
		fmt.Printf("%.4f %q\n", hit.score, hit.passage)
	}
}

// An index may be searched from many goroutines.
type index struct {
	embedder *tasks.Embedder
	reranker *tasks.Classifier
	passages []string
	vectors  [][]float32
}

func newIndex(ctx context.Context, passages []string, embedder, reranker string) (x index, err error) {
	x.passages = passages
	if x.embedder, err = tasks.LoadEmbedder(ctx, embedder); err != nil {
		return x, err
	}
	if x.reranker, err = tasks.LoadClassifier(ctx, reranker); err != nil {
		return x, err
	}
	x.vectors, err = x.embedder.EmbedDocuments(ctx, passages)
	return x, err
}

type hit struct {
	passage string
	score   float64
}

// search returns the count passages nearest to the question, with the reranker's scores.
func (x index) search(ctx context.Context, question string, count int) ([]hit, error) {
	query, err := x.embedder.EmbedQueries(ctx, []string{question})
	if err != nil {
		return nil, err
	}
	hits := make([]hit, len(x.passages))
	for i, passage := range x.passages {
		hits[i] = hit{passage, tasks.Cosine(query[0], x.vectors[i])}
	}
	hits = best(hits, count)
	candidates := make([]string, len(hits))
	for i, hit := range hits {
		candidates[i] = hit.passage
	}
	scores, err := x.reranker.Rerank(ctx, question, candidates)
	for i, score := range scores {
		hits[i].score = score
	}
	return hits, err
}

func best(hits []hit, count int) []hit {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	return hits[:min(count, len(hits))]
}
