//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

// sortTile is how many entries a block sorts in shared memory.
const sortTile = 1024

func (d *device) ArgSort(dst, src prim.View, dim int, order prim.Order, skip int) {
	defer d.enter("ArgSort").leave()
	d.argSort(dst, src, dim, order, skip)
}

func (d *device) argSort(dst, src prim.View, dim int, order prim.Order, skip int) {
	if dst.Numel == 0 {
		return
	}
	padded := ceilPowerOfTwo(src.Shape[dim])
	count := src.Numel / src.Shape[dim] * padded
	entries := d.address(d.temporary(prim.Int64, count, 2))
	exchange := func(k kernel, lines prim.View) {
		args := struct {
			space
			lines                    operand
			entries                  uint64
			padded, descending, skip int
		}{entries: entries, padded: padded, descending: flag(order == prim.Descending), skip: skip}
		args.space = d.along(dim, binding{&args.lines, lines})
		launch(d, k, threadEach(count), &args)
	}
	exchange(typed("sort", "sort_begin", src.DType), src)
	d.sortEntries(entries, count, padded)
	exchange(kernel{module: "sort", name: "sort_end"}, dst)
}

// sortEntries sorts each run of padded entries.
func (d *device) sortEntries(entries uint64, count, padded int) {
	type network struct {
		entries                     uint64
		count, padded               int
		firstRun, lastRun, distance int
	}
	near, far := kernel{module: "sort", name: "sort_near"}, kernel{module: "sort", name: "sort_far"}
	tiles := grid{ceilDiv(count, sortTile), teamSize(count)}
	launch(d, near, tiles, &network{entries, count, padded, 2, min(padded, sortTile), 0})
	for run := 2 * sortTile; run <= padded; run *= 2 {
		for distance := run / 2; distance >= sortTile; distance /= 2 {
			launch(d, far, threadEach(count/2), &network{entries, count, padded, run, run, distance})
		}
		launch(d, near, tiles, &network{entries, count, padded, run, run, 0})
	}
}

func (d *device) SearchSorted(dst, sorted, values prim.View, side prim.Side) {
	defer d.enter("SearchSorted").leave()
	if dst.Numel == 0 {
		return
	}
	last := len(dst.Shape) - 1
	args := struct {
		space
		dst, sorted, values operand
		count, after        int
	}{count: sorted.Shape[last], after: flag(side == prim.After)}
	args.space = d.along(last,
		binding{&args.values, values}, binding{&args.sorted, sorted}, binding{&args.dst, dst})
	launch(d, typed("sort", "search_sorted", values.DType), threadEach(dst.Numel), &args)
}
