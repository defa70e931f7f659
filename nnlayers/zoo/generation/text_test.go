package generation_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

// script is a model that says its tokens in order, and their speller.
type script []string

func (s script) Next(id int64) string { return s[id] }

func (script) Flush() string { return "" }

func (s script) Read(ids *tensor.Tensor) *tensor.Tensor {
	return ids.Select(1, -1).AddScalar(1).OneHot(len(s)).To(tensor.Float32).MulScalar(50)
}

func (script) Select(*tensor.Tensor) {}

func TestNoPartOfAStopStringIsYielded(t *testing.T) {
	words := script{"", "a", "<", "b", " <e", "n", "d> c", "d"}
	for _, c := range []struct {
		settings
		want []string
	}{
		{settings{Stop: []string{"<end>"}}, []string{"a", "<b", " "}},
		{settings{Stop: []string{"<end>"}, MaxNew: 5}, []string{"a", "<b", " ", "<en"}},
		{settings{Stop: []string{"<end>"}, Ends: []int64{5}}, []string{"a", "<b", " ", "<e"}},
		{settings{Stop: []string{"> c", "b <end"}}, []string{"a", "<"}},
		{settings{Stop: []string{"a"}}, nil},
	} {
		for _, c.Beams = range []int{1, 2} {
			write := func(s settings) iter.Seq2[generation.Token, error] {
				return generation.Loop{Reader: words, Settings: s, Context: 8}.Tokens(t.Context(), [][]int64{{0}})
			}
			var got []string
			for piece, err := range generation.Text(c.settings, func(int) generation.Speller { return words }, write) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, piece.Text)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%q with %d beams: got %q, want %q", c.Stop, c.Beams, got, c.want)
			}
		}
	}
}
