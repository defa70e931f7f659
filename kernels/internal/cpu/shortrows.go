package cpu

import (
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A short row would cost mostly calls, so the kernels along rows take a bundle of them in each.
const bundleElements = 1024

// A bundle is some neighbouring short rows, with working memory for them.
type bundle[T simd.Float] struct {
	first, count, width int
	stages              [4][]T // as long as all its rows
	perRow              [3][]T // with an element for each
}

// inBundles calls body for bundles of rows, on all cores. One core takes grain rows at a time.
func (r floatRows[T]) inBundles(grain int, body func(b *bundle[T])) {
	most := bundleElements / r.width
	parallel.For(r.count, grain, func(first, end int) {
		b := bundle[T]{width: r.width}
		scratch, room := borrow[T]((len(b.stages) + len(b.perRow)) * bundleElements)
		defer scratch.Return()
		for b.first = first; b.first < end; b.first += most {
			b.count = min(most, end-b.first)
			for i := range b.stages {
				b.stages[i] = room[i*bundleElements:][:b.count*r.width]
			}
			for i := range b.perRow {
				b.perRow[i] = room[(len(b.stages)+i)*bundleElements:][:b.count]
			}
			body(&b)
		}
	})
}

// bundleGrain is a grain of whole bundles.
func (r floatRows[T]) bundleGrain() int { return 8 * (bundleElements / r.width) }

// of returns the bundle's part of r, as one row.
func (b *bundle[T]) of(r floatRows[T]) floatRows[T] {
	return floatRows[T]{r.address(b.first), r.dtype, 1, b.count * r.width}
}

// spread repeats a value for each row along that row. The result lasts until the next call.
func (b *bundle[T]) spread(values []T) []T {
	stage := b.stages[len(b.stages)-1]
	simd.RepeatEach(stage, values, b.width)
	return stage
}

// tiled repeats one row for each of the bundle's, in the place that spread uses.
func (b *bundle[T]) tiled(row []T) []T {
	stage := b.stages[len(b.stages)-1]
	repeatStart(stage, copy(stage, row))
	return stage
}

// addRows adds all rows of terms to totals, by halves, in the place that spread uses.
func (b *bundle[T]) addRows(totals, terms []T) {
	for stage := b.stages[len(b.stages)-1]; len(terms) > 0; {
		half := len(terms) / b.width / 2 * b.width
		if 2*half < len(terms) {
			simd.Add(totals, totals, terms[2*half:])
		}
		simd.Add(stage[:half], terms, terms[half:])
		terms = stage[:half]
	}
}
