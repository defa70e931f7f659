//go:build cuda

package kernels_cuda

import (
	"math"
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

var _ prim.ListKernels = (*device)(nil)

// listChunk is how many elements of a list fall to one block: Chunk of lists.cuh.
const listChunk = 4096

// vector, item and list mirror the structs of lists.cuh.
type (
	vector struct {
		address uint64
		dtype   int
	}
	item[Operands any] struct {
		firstBlock, length int
		of                 Operands
	}
	list[Operands any] struct {
		count    int
		uploaded uint64
		few      [3]item[Operands]
	}
)

func (d *device) vector(v prim.View) vector { return vector{d.address(v), int(v.DType)} }

// A listing gathers the items of one launch.
type listing[Operands any] struct {
	items  []item[Operands]
	blocks int
}

func (l *listing[Operands]) add(length int, of Operands) {
	l.items = append(l.items, item[Operands]{l.blocks, length, of})
	l.blocks += ceilDiv(length, listChunk)
}

func (l *listing[Operands]) grid() grid { return grid{l.blocks, blockSize} }

// on returns the items as a kernel's argument.
func (l *listing[Operands]) on(d *device) list[Operands] {
	argument := list[Operands]{count: len(l.items)}
	if copy(argument.few[:], l.items) < len(l.items) {
		size := len(l.items) * int(unsafe.Sizeof(l.items[0]))
		table := d.temporary(prim.Uint8, size)
		d.upload(table, unsafe.Slice((*byte)(unsafe.Pointer(&l.items[0])), size))
		argument.uploaded = d.address(table)
	}
	return argument
}

// listings has a listing for each dtype that its items are computed in.
type listings[Operands any] [prim.DTypeCount]listing[Operands]

func (l *listings[Operands]) add(v prim.View, of Operands) { l[v.DType.Compute()].add(v.Numel, of) }

// launchEach queues the kernel of that name for each listing that has any elements.
func launchEach[Operands, Args any](
	d *device, module, name string, all *listings[Operands], args func(list[Operands]) Args,
) {
	for dtype := range prim.DTypeCount {
		if l := &all[dtype]; l.blocks > 0 {
			launch(d, typed(module, name, dtype), l.grid(), new(args(l.on(d))))
		}
	}
}

func (d *device) CopyAll(dst, src []prim.View) {
	defer d.enter("CopyAll").leave()
	d.rescaleAll(dst, src, 1, math.Inf(1))
}

func (d *device) ScaleAll(all []prim.View, factor float64) {
	defer d.enter("ScaleAll").leave()
	d.rescaleAll(all, all, factor, math.Inf(1))
}

func (d *device) ClampAll(all []prim.View, limit float64) {
	defer d.enter("ClampAll").leave()
	d.rescaleAll(all, all, 1, limit)
}

func (d *device) rescaleAll(dst, src []prim.View, factor, limit float64) {
	type pair struct{ dst, src vector }
	type rescale struct {
		list          list[pair]
		factor, limit float64
	}
	var pairs listings[pair]
	for i := range dst {
		pairs.add(dst[i], pair{d.vector(dst[i]), d.vector(src[i])})
	}
	launchEach(d, "lists", "rescale_all", &pairs, func(l list[pair]) rescale {
		return rescale{l, factor, limit}
	})
}

func (d *device) SumSquaresOfAll(sums prim.View, all []prim.View) {
	defer d.enter("SumSquaresOfAll").leave()
	var l listing[vector]
	for _, v := range all {
		l.add(v.Numel, d.vector(v))
	}
	args := struct {
		list           list[vector]
		partials, sums uint64
	}{l.on(d), d.address(d.temporary(sums.DType, l.blocks)), d.address(sums)}
	launch(d, typed("lists", "chunk_squares", sums.DType), l.grid(), &args)
	launch(d, typed("lists", "item_squares", sums.DType), grid{len(all), blockSize}, &args)
}
