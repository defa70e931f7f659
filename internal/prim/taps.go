package prim

import "slices"

// Taps say which positions along an axis of the input each position of the output reads, and
// with what weight. Pools, resizing and bags of embeddings are all such tables.
//
// Output i has the taps First[i], First[i]+Step and so on, below End[i]. A mean over windows of
// three with a stride of two is First {0, 2}, End {3, 5}, Step 1 and Scales {⅓, ⅓}.
type Taps struct {
	// Length is that of the input.
	Length     int
	First, End []int
	Step       int
	// Sources gives each tap's position in the input. If it is nil, tap k reads position k.
	Sources []int
	// Weights has a value for each tap. If it is nil, Scales has one for each output.
	Weights, Scales []float64
}

// Count returns the length of the output.
func (t *Taps) Count() int { return len(t.First) }

// Source returns the position that a tap reads.
func (t *Taps) Source(tap int) int {
	if t.Sources == nil {
		return tap
	}
	return t.Sources[tap]
}

// Weight returns the weight of a tap of output i.
func (t *Taps) Weight(i, tap int) float64 {
	if t.Weights == nil {
		return t.Scales[i]
	}
	return t.Weights[tap]
}

// Transposed returns the taps that sum, for each position of t's input, what t's outputs give it.
// If t has neither Weights nor Scales, the result has none.
func (t *Taps) Transposed() *Taps {
	out := &Taps{Length: t.Count(), Step: 1}
	out.First, out.End = make([]int, t.Length), make([]int, t.Length)
	slides := t.Step == 1 && slices.IsSorted(t.First) && slices.IsSorted(t.End)
	if slides && t.Sources == nil && t.Weights == nil { // the readers of a position are neighbours
		for position := range t.Length {
			out.First[position], _ = slices.BinarySearch(t.End, position+1)
			out.End[position], _ = slices.BinarySearch(t.First, position+1)
		}
		out.Weights = t.Scales
		return out
	}
	each := func(visit func(i, tap int)) {
		for i, first := range t.First {
			for tap := first; tap < t.End[i]; tap += t.Step {
				visit(i, tap)
			}
		}
	}
	each(func(_, tap int) { out.End[t.Source(tap)]++ })
	total := 0
	for position, readers := range out.End {
		out.First[position], out.End[position] = total, total
		total += readers
	}
	if out.Sources = make([]int, total); t.Weights != nil || t.Scales != nil {
		out.Weights = make([]float64, total)
	}
	each(func(i, tap int) {
		next := &out.End[t.Source(tap)]
		if out.Sources[*next] = i; out.Weights != nil {
			out.Weights[*next] = t.Weight(i, tap)
		}
		*next++
	})
	return out
}

// TapKernels apply Taps along the middle dimension of contiguous operands that are not empty:
// x [outer, taps.Length, inner] and y [outer, taps.Count(), inner], in Float32 or Float64.
type TapKernels interface {
	// SumTaps sets each y to the weighted sum of its taps. Beside a Float32 y, x may have 16 bits.
	SumTaps(y, x View, taps *Taps)
	// SpreadTaps is the transpose of SumTaps: it sets x to the sum of what each y gives its taps.
	SpreadTaps(x, y View, taps *Taps)
	// MaxTaps is LargestTaps without the places.
	MaxTaps(y, x View, taps *Taps)
	// LargestTaps sets each y to its first largest tap, or to -Inf if it has none. NaN wins.
	// yAt becomes the winner's position times stride, plus its xAt if that is present. Both are
	// Int64.
	LargestTaps(y, yAt, x, xAt View, taps *Taps, stride int)
}

// MaxGridAxes is the most dimensions that GridKernels go along.
const MaxGridAxes = 3

// GridKernels apply Taps along several neighbouring dimensions at once, from first on. Their
// operands are contiguous and not empty. A place is a row-major position in those dimensions of x,
// as an Int64.
type GridKernels interface {
	// SumOverGrid sets each y to the sum of its taps, each times its weight along every axis.
	SumOverGrid(y, x View, first int, axes []*Taps)
	// LargestOverGrid sets each y to its first largest tap, or to -Inf at place 0 if it has none.
	// NaN wins. The places are optional.
	LargestOverGrid(y, places, x View, first int, axes []*Taps)
	// SpreadToLargest sets each x to the sum of the y that have it as a tap, and have its place.
	SpreadToLargest(x, y, places View, first int, axes []*Taps)
}
