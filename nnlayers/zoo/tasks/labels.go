package tasks

import (
	"cmp"
	"math"
	"slices"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/tensor"
)

// A Label is a class, or a word, with its score.
type Label struct {
	Name  string  `json:"label"`
	Score float64 `json:"score"`
}

// ranked pairs names with scores, best first.
func ranked(names []string, scores []float64) []Label {
	labels := make([]Label, len(names))
	for i, name := range names {
		labels[i] = Label{name, scores[i]}
	}
	slices.SortStableFunc(labels, func(a, b Label) int { return cmp.Compare(b.Score, a.Score) })
	return labels
}

// labelRows scores in float64, in which a sigmoid still tells large logits apart.
func labelRows(classes heads.Classes, logits [][]float32) [][]Label {
	return convert(logits, func(row []float32) []Label {
		scores := classes.Scores(tensor.FromSlice(row, 1, len(row)).To(tensor.Float64))
		return ranked(classes.Labels, tensor.ToSlice[float64](scores))
	})
}

func softmax(logits []float32) []float64 {
	largest, sum := float64(slices.Max(logits)), 0.0
	shares := make([]float64, len(logits))
	for i, logit := range logits {
		shares[i] = math.Exp(float64(logit) - largest)
		sum += shares[i]
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares
}

func convert[A, B any](all []A, fn func(A) B) []B {
	converted := make([]B, len(all))
	for i, a := range all {
		converted[i] = fn(a)
	}
	return converted
}
