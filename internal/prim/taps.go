package prim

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
