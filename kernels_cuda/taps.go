//go:build cuda

package kernels_cuda

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

var _ prim.GridKernels = (*device)(nil)

func (d *device) SumOverGrid(y, x prim.View, first int, axes []*prim.Taps) {
	defer d.enter("SumOverGrid").leave()
	d.overGrid("sum_over_grid", y, x, prim.View{}, first, axes)
}

func (d *device) LargestOverGrid(y, places, x prim.View, first int, axes []*prim.Taps) {
	defer d.enter("LargestOverGrid").leave()
	d.overGrid("largest_over_grid", y, x, places, first, axes)
}

func (d *device) SpreadToLargest(x, y, places prim.View, first int, axes []*prim.Taps) {
	readers := make([]*prim.Taps, len(axes))
	for i, taps := range axes {
		readers[i] = taps.Transposed()
	}
	defer d.enter("SpreadToLargest").leave()
	d.overGrid("spread_to_largest", x, y, places, first, readers)
}

// axisTaps is Taps of taps.cu.
type axisTaps struct {
	length, count, step                  int
	first, end, sources, weights, scales uint64
}

// singleTap stands for an axis that a grid lacks.
var singleTap = &prim.Taps{Length: 1, First: []int{0}, End: []int{1}, Step: 1}

func (d *device) overGrid(name string, dst, src, places prim.View, first int, axes []*prim.Taps) {
	args := struct {
		axes             [prim.MaxGridAxes]axisTaps
		dst, src, places uint64
		dtype            int
		outer, inner     int
		packed           int
	}{dst: d.address(dst), src: d.address(src), places: d.address(places), dtype: int(dst.DType)}
	args.outer = prim.RowMajor(dst.Shape[:first]...).Numel
	args.inner = prim.RowMajor(dst.Shape[first+len(axes):]...).Numel
	threads := dst.Numel
	if startsPacks([]int{args.inner, dst.Offset, src.Offset}) {
		args.packed, threads = 1, threads/width
	}
	axes = append(slices.Repeat([]*prim.Taps{singleTap}, len(args.axes)-len(axes)), axes...)
	d.uploadTaps(args.axes[:], axes, dst.DType.Compute())
	launch(d, typed("taps", name, dst.DType), threadEach(threads), &args)
}

// uploadTaps sends the tables of all axes in one copy, with the weights in dtype.
func (d *device) uploadTaps(to []axisTaps, axes []*prim.Taps, dtype prim.DType) {
	const word = 8
	words := 0
	for _, t := range axes {
		words += 2*t.Count() + len(t.Sources) + len(t.Weights) + len(t.Scales)
	}
	room := d.temporary(prim.Int64, words)
	start, bytes := d.address(room), make([]byte, words*word)
	used := 0
	next := func(count int) (address uint64, table []byte) {
		if count == 0 {
			return 0, nil
		}
		address, table = start+uint64(used), bytes[used:]
		used += count * word
		return address, table
	}
	integers := func(values []int) uint64 {
		address, table := next(len(values))
		for i, v := range values {
			binary.LittleEndian.PutUint64(table[word*i:], uint64(v))
		}
		return address
	}
	floats := func(values []float64) uint64 {
		address, table := next(len(values))
		for i, v := range values {
			if dtype == prim.Float64 {
				binary.LittleEndian.PutUint64(table[8*i:], math.Float64bits(v))
			} else {
				binary.LittleEndian.PutUint32(table[4*i:], math.Float32bits(float32(v)))
			}
		}
		return address
	}
	for i, t := range axes {
		to[i] = axisTaps{
			length: t.Length, count: t.Count(), step: t.Step,
			first: integers(t.First), end: integers(t.End), sources: integers(t.Sources),
			weights: floats(t.Weights), scales: floats(t.Scales),
		}
	}
	d.upload(room, bytes)
}
