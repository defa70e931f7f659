package vision

import (
	"slices"

	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A group with a few filters leaves most of a vector empty. Neighbouring groups are therefore
// merged into one, whose filters are zero for the channels of the others.

// groupsToMerge returns how many groups of f to take as one.
func groupsToMerge(f Filters, groups int) int {
	const wanted = 16 // filters in a group
	count, out := 1, f.Out/groups
	for n := 2; count*out < wanted && n*out <= 2*wanted; n++ {
		if groups%n == 0 {
			count = n
		}
	}
	return count
}

// mergedFor returns f with its groups merged, perhaps in scratch. It leaves them apart if the
// factor has a NaN or an infinity, which the zeros would carry to other groups.
func (f Filters) mergedFor(factor Images, groups int) (_ Filters, scratch *parallel.Scratch) {
	count := groupsToMerge(f, groups)
	if count == 1 || !allFinite(factor.Data) {
		return f, parallel.Borrow(0)
	}
	merged, scratch := f.roomToMerge(count)
	clear(merged.Data)
	f.eachWeight(merged, groups, func(own, inMerged *float32) { *inMerged = *own })
	return merged, scratch
}

func (f Filters) roomToMerge(count int) (Filters, *parallel.Scratch) {
	scratch := parallel.Borrow(count * len(f.Data))
	return Filters{
		Data: scratch.Data, Out: f.Out, In: count * f.In, Taps: f.Taps,
		InStride: 1, TapStride: count * f.In,
	}, scratch
}

// eachWeight pairs the weights of f with their places in merged.
func (f Filters) eachWeight(merged Filters, groups int, visit func(own, inMerged *float32)) {
	for out := range f.Out {
		first := out / (f.Out / groups) * f.In % merged.In
		for in := range f.In {
			own, other := f.from(out, in), merged.from(out, first+in)
			for tap := range f.Taps {
				visit(&own[tap*f.TapStride], &other[tap*merged.TapStride])
			}
		}
	}
}

// allFinite may say no for values so large that their sum overflows.
func allFinite(values []float32) bool {
	for chunk := range slices.Chunk(values, grain) {
		if simd.Sum(chunk)*0 != 0 {
			return false
		}
	}
	return true
}
