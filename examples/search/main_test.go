package main

import (
	"math"
	"testing"
)

func TestSearchReranksTheNearestPassages(t *testing.T) {
	const models = "../../nnlayers/zoo/tasks/testdata/"
	passages := []string{"a cat", "an owl in a tree", "a fox", "is it so?"}
	index, err := newIndex(t.Context(), passages, models+"masked", models+"reranker")
	if err != nil {
		t.Fatal(err)
	}
	hits, err := index.search(t.Context(), "a fox", 2)
	if err != nil || len(hits) != 2 || hits[0].passage != "a fox" {
		t.Fatalf("got %v, %v; want two passages, and the question's twin nearest", hits, err)
	}
	for _, hit := range hits {
		want, err := index.reranker.Rerank(t.Context(), "a fox", []string{hit.passage})
		if err != nil || math.Abs(hit.score-want[0]) > 1e-5 {
			t.Errorf("got %v, and the reranker gives %v, %v", hit, want, err)
		}
	}
	if top := best(hits, 1); top[0].score != max(hits[0].score, hits[1].score) {
		t.Errorf("the best of %v is not %v", hits, top)
	}
}
