//go:build cuda

package kernels_cuda

import (
	"errors"
	"slices"

	"github.com/strut/strut/internal/prim"
)

var _ prim.AttentionKernels = (*device)(nil)

// From tile.cuh.
const tileSide, tileThreads = 64, 256

// heads is Heads of attention.cu.
type heads struct {
	address uint64
	strides [4]int
	shape   [3]int // without the batch
}

// attention is Attention of attention.cu.
type attention struct {
	query, key, value, out, stats, mask heads
	maskIsBool, diagonal                int
	scale                               float64
	drops                               int
	dropoutKey, dropoutBlock            uint64
	keepChance, keepGain                float64
	dQuery, dKey, dValue, dOut, means   heads
	columnTiles                         int
}

func (d *device) heads(v prim.View) heads {
	if !v.Present() {
		return heads{}
	}
	if slices.Max(v.Shape) > 1<<30 {
		d.check(errors.New("attention takes no dimension above 2³⁰"))
	}
	return heads{d.address(v), [4]int(v.Strides), [3]int(v.Shape[1:])}
}

func (d *device) bindAttention(op prim.Attention) *attention {
	args := &attention{
		query: d.heads(op.Query), key: d.heads(op.Key), value: d.heads(op.Value),
		out: d.heads(op.Out), stats: d.heads(op.Stats), mask: d.heads(op.Mask),
		maskIsBool: flag(op.Mask.DType == prim.Bool), diagonal: op.Diagonal, scale: op.Scale,
	}
	if draw := op.Dropout; draw != nil {
		args.drops, args.dropoutKey, args.dropoutBlock = 1, draw.Key, draw.Block
		args.keepChance, args.keepGain = draw.A, draw.B
	}
	return args
}

// launchTiles gives a block to each tile of a result that has the rows of like and so many columns.
func (d *device) launchTiles(name string, args *attention, like prim.View, columns int) {
	args.columnTiles = ceilDiv(columns, tileSide)
	tiles := like.Shape[0] * like.Shape[1] * ceilDiv(like.Shape[2], tileSide) * args.columnTiles
	launch(d, typed("attention", name, like.DType), grid{tiles, tileThreads}, args)
}

func (d *device) Attention(op prim.Attention) {
	defer d.enter("Attention").leave()
	d.launchTiles("attend", d.bindAttention(op), op.Out, op.Out.Shape[3])
}

func (d *device) AttentionGrad(op prim.Attention, dQuery, dKey, dValue, dOut prim.View) {
	defer d.enter("AttentionGrad").leave()
	means := d.temporary(dOut.DType, dOut.Shape[0], dOut.Shape[1], dOut.Shape[2], 2)
	args := d.bindAttention(op)
	args.dQuery, args.dKey, args.dValue = d.heads(dQuery), d.heads(dKey), d.heads(dValue)
	args.dOut, args.means = d.heads(dOut), d.heads(means)
	d.launchTiles("query_grad", args, dQuery, dQuery.Shape[3])
	d.launchTiles("key_value_grad", args, dKey, max(dKey.Shape[3], dValue.Shape[3]))
}
