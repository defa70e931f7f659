//go:build cuda

package kernels_cuda

import (
	"errors"
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

var _ prim.AttentionKernels = (*device)(nil)

// From tile.cuh.
const tileSide, tileThreads = 64, 256

// heads is Heads of attention/operands.cuh.
type heads struct {
	address uint64
	strides [4]int
	shape   [3]int // without the batch
}

// attention is Attention of attention/operands.cuh.
type attention struct {
	query, key, value, out, stats, mask heads
	maskIsBool, diagonal                int
	scale                               float64
	drops                               int
	dropoutKey, dropoutBlock            uint64
	keepGain                            float64
	keepBelow                           int
	floatScale, floatKeepGain           float32
	dQuery, dKey, dValue, dOut, means   heads
	columnTiles, parts, partKeys        int
	partSums, partStats                 heads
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
	if groupRows(op) > 1<<30 {
		d.check(errors.New("attention takes no more than 2³⁰ queries to a key head"))
	}
	args := &attention{
		query: d.heads(op.Query), key: d.heads(op.Key), value: d.heads(op.Value),
		out: d.heads(op.Out), stats: d.heads(op.Stats), mask: d.heads(op.Mask),
		maskIsBool: flag(op.Mask.DType == prim.Bool), diagonal: op.Diagonal,
		scale: op.Scale, floatScale: float32(op.Scale),
	}
	for dim := range args.mask.strides {
		args.mask.strides[dim] *= op.Mask.DType.Size()
	}
	if draw := op.Dropout; draw != nil {
		args.drops, args.dropoutKey, args.dropoutBlock = 1, draw.Key, draw.Block
		args.keepBelow = int(math.Ceil(float64(float32(draw.A)) * (1 << 24)))
		args.keepGain, args.floatKeepGain = draw.B, float32(draw.B)
	}
	return args
}

// launchTiles gives a block to each tile of a result that has the rows of like and so many columns.
func (d *device) launchTiles(name string, args *attention, like prim.View, columns int) {
	args.columnTiles = ceilDiv(columns, tileSide)
	tiles := like.Shape[0] * like.Shape[1] * ceilDiv(like.Shape[2], tileSide) * args.columnTiles
	launch(d, typed("attention", name, like.DType), grid{tiles, tileThreads}, args)
}

// groupRows returns how many queries share a key head.
func groupRows(op prim.Attention) int {
	return op.Query.Shape[1] / op.Key.Shape[1] * op.Query.Shape[2]
}

// groupTiles returns how many tiles of so many rows the queries make; see Group in operands.cuh.
func groupTiles(op prim.Attention, rows int) int {
	return op.Key.Shape[0] * op.Key.Shape[1] * ceilDiv(groupRows(op), rows)
}

func (d *device) Attention(op prim.Attention) {
	defer d.enter("Attention").leave()
	s, out := d.stagingFor(op), op.Out
	op.Query, op.Key, op.Value = s.input(op.Query), s.input(op.Key), s.input(op.Value)
	op.Out = s.room(out)
	switch {
	case s.dtype.IsHalf():
		d.attendOnTensorCores(op)
	case decodes(op):
		d.attendFew(op)
	default:
		d.launchTiles("attend", d.bindAttention(op), op.Out, op.Out.Shape[3])
	}
	s.deliver(out, op.Out)
}

func (d *device) AttentionGrad(op prim.Attention, dQuery, dKey, dValue, dOut prim.View) {
	defer d.enter("AttentionGrad").leave()
	s := d.stagingFor(op)
	op.Query, op.Key, op.Value = s.input(op.Query), s.input(op.Key), s.input(op.Value)
	op.Out, dOut = s.input(op.Out), s.input(dOut)
	dq, dk, dv := s.room(dQuery), s.room(dKey), s.room(dValue)

	args := d.bindAttention(op)
	args.dQuery, args.dKey, args.dValue = d.heads(dq), d.heads(dk), d.heads(dv)
	args.dOut = d.heads(dOut)
	args.means = d.heads(d.temporary(op.Stats.DType, withColumns(op.Stats, summaryFields)...))
	if s.dtype.IsHalf() {
		d.gradientsOnTensorCores(op, args)
	} else {
		d.launchTiles("query_grad", args, dq, dq.Shape[3])
		d.launchTiles("key_value_grad", args, dk, max(dk.Shape[3], dv.Shape[3]))
	}
	s.deliver(dQuery, dq)
	s.deliver(dKey, dk)
	s.deliver(dValue, dv)
}

// withColumns returns the shape of v with another last dimension.
func withColumns(v prim.View, columns int) []int {
	return []int{v.Shape[0], v.Shape[1], v.Shape[2], columns}
}
