package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// BagMode says how EmbeddingBag joins the rows of a bag.
type BagMode uint8

// The modes. The zero value is BagMean.
const (
	BagMean BagMode = iota
	BagSum
	BagMax
)

// EmbeddingBagOptions are the settings of EmbeddingBag.
type EmbeddingBagOptions struct {
	Mode BagMode
	// Offsets [bags] says where in a vector of ids each bag starts. The first is 0.
	Offsets *Tensor
	// IncludeLastOffset says that Offsets has one more value, the end of the last bag.
	IncludeLastOffset bool
	// Weights, in the shape of the ids, scale their rows. They need BagSum.
	Weights *Tensor
	// PaddingIndex names a row that is left out of every bag, as in PaddingIndex: new(0).
	PaddingIndex *int
}

// EmbeddingBag returns [bags, width]: for each bag the mean, sum or maximum of the rows of the
// table t [count, width] that its ids name, or zeros if it is empty. The ids are a matrix with a
// row for each bag, or a vector with Offsets. It waits for the device, to read them.
func (t *Tensor) EmbeddingBag(ids *Tensor, o EmbeddingBagOptions) *Tensor {
	t.checkBags(ids, o)
	t = t.MarkedLike(ids)
	taps, places := t.bagTaps(ids, o)
	rows, empty := t, len(taps.Sources) == 0
	// Where the whole table would be converted, the rows that are named are looked up first.
	convertsByRow := o.Mode != BagMax && t.Device() == CPU && t.Size(1) >= shortestConverted
	if o.Weights != nil || !t.IsContiguous() || t.DType().isHalf() && !convertsByRow {
		sources := make([]int64, len(taps.Sources))
		for i, source := range taps.Sources {
			sources[i] = int64(source)
		}
		rows, taps.Length, taps.Sources = t.Embedding(t.vector(sources)).wide(), len(sources), nil
	}
	if o.Weights != nil {
		rows = rows.Mul(o.Weights.Flatten(0, -1).IndexSelect(0, t.vector(places)).Unsqueeze(1))
	}
	bags := tapGrid{0, []*prim.Taps{taps}}
	if o.Mode != BagMax || empty {
		return rows.sumOfTaps(bags).To(t.DType())
	}
	return bags.withoutEmpty(rows.maxOfTaps(bags), 0).To(t.DType())
}

func (t *Tensor) checkBags(ids *Tensor, o EmbeddingBagOptions) {
	t.needFloat()
	meet(t, ids, o.Offsets, o.Weights)
	t.needCoefficients("Weights", o.Weights, ids.shape())
	operands := []*Tensor{t, ids, o.Offsets}
	asMatrix := ids.Rank() == 2 && o.Offsets == nil
	asVector := ids.Rank() == 1 && o.Offsets != nil && o.Offsets.Rank() == 1
	switch {
	case t.Rank() != 2:
		failf(operands, "the table must be a matrix")
	case !asMatrix && !asVector:
		failf(operands, "needs a matrix of ids, or a vector of ids and one of Offsets")
	case o.Mode > BagMax:
		failf(operands, "%d is no BagMode", o.Mode)
	case o.Weights != nil && o.Mode != BagSum:
		failf(operands, "Weights need the mode BagSum")
	case o.PaddingIndex != nil && (*o.PaddingIndex < -t.Size(0) || *o.PaddingIndex >= t.Size(0)):
		check(prim.IndexError(int64(*o.PaddingIndex), t.Size(0)), t)
	}
}

// bagTaps returns the rows of t in each bag, and with Weights the place of each one's id.
func (t *Tensor) bagTaps(ids *Tensor, o EmbeddingBagOptions) (taps *prim.Taps, places []int64) {
	count, padding := t.Size(0), -1
	if o.PaddingIndex != nil {
		padding = (*o.PaddingIndex + count) % count
	}
	named, bounds := ToSlice[int64](ids.asIndex()), bagBounds(ids, o)
	taps = &prim.Taps{Length: count, Step: 1, Sources: make([]int, 0, len(named))}
	bags := len(bounds) - 1
	taps.First, taps.End, taps.Scales = make([]int, bags), make([]int, bags), make([]float64, bags)
	for bag, end := range bounds[1:] {
		first := len(taps.Sources)
		for place := bounds[bag]; place < end; place++ {
			id := named[place]
			if id < 0 || id >= int64(count) {
				check(prim.IndexError(id, count), t, ids)
			}
			if int(id) == padding {
				continue
			}
			if taps.Sources = append(taps.Sources, int(id)); o.Weights != nil {
				places = append(places, place)
			}
		}
		scale := 1.0
		if o.Mode == BagMean {
			scale /= float64(max(len(taps.Sources)-first, 1))
		}
		taps.First[bag], taps.End[bag], taps.Scales[bag] = first, len(taps.Sources), scale
	}
	return taps, places
}

// bagBounds returns where among the ids each bag starts, and where the last one ends.
func bagBounds(ids *Tensor, o EmbeddingBagOptions) (bounds []int64) {
	if o.Offsets == nil {
		for bag := range ids.Size(0) + 1 {
			bounds = append(bounds, int64(bag*ids.Size(1)))
		}
		return bounds
	}
	bounds, total := ToSlice[int64](o.Offsets.asIndex()), int64(ids.Numel())
	if !o.IncludeLastOffset {
		bounds = append(bounds, total)
	}
	if len(bounds) == 0 || bounds[0] != 0 || !slices.IsSorted(bounds) ||
		slices.Max(bounds) > total {
		failf([]*Tensor{ids, o.Offsets}, "the offsets must rise from 0 to at most the %d ids",
			total)
	}
	return bounds
}
