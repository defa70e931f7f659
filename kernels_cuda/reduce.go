//go:build cuda

package kernels_cuda

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// Each thread of a reduction folds between so many packs: enough to be worth a
// thread, and few enough that rounding errors stay small.
const fewestPacks, mostPacks = 8, 64

func (d *device) Reduce(op prim.ReduceOp, dst, src prim.View) {
	defer d.enter("Reduce").leave()
	d.reduce(op, dst, src)
}

func (d *device) reduce(op prim.ReduceOp, dst, src prim.View) {
	if dst.Numel == 0 {
		return
	}
	if src.Numel == 0 {
		d.fill(dst, op.OfNothing())
		return
	}
	if d.sumsColumns(op, dst, src) {
		return
	}
	args := struct {
		outputs, folded      space
		dst, starts, src     operand
		chunks, chunk, packs int
		op, together         int
	}{op: int(op)}

	// The outputs are lines of one element, along an added dimension.
	starts := &prim.Layout{
		Shape: append(slices.Clone(dst.Shape), 1), Strides: append(slices.Clone(src.Strides), 0),
	}
	args.outputs = d.along(len(dst.Shape), binding{&args.starts, src.With(starts)})
	folded := slices.Clone(src.Shape)
	for dim := range folded {
		folded[dim] /= dst.Shape[dim]
	}
	args.folded = d.elementwise(binding{
		&args.src, src.With(prim.NewLayout(folded, src.Strides, src.Offset)),
	})
	args.src.packed &= flag(startsPacks(args.starts.strides[:]))
	args.packs = args.folded.lines * args.folded.packs()

	outputs, team := dst.Numel, 1
	if sideBySide := outputs >= warp && args.starts.strides[0] < args.src.step; !sideBySide && args.packs >= warp/2 {
		args.together, team = 1, min(teamSize(args.packs/2), blockSize)
	}
	args.chunk = team * min(max(outputs*args.packs/busyThreads, fewestPacks), mostPacks)
	args.chunks = ceilDiv(args.packs, args.chunk)

	partial, g := dst, threadEach(outputs*args.chunks)
	if args.together == 1 {
		g = grid{outputs * args.chunks, team}
	}
	if args.chunks > 1 {
		shape, reduced := []int{args.chunks, outputs}, []int{1, outputs}
		if args.together == 1 {
			shape, reduced = []int{outputs, args.chunks}, []int{outputs, 1}
		}
		partial, dst = d.temporary(src.DType.Compute(), shape...), reshaped(dst, reduced...)
	}
	d.elementwise(binding{&args.dst, partial})
	launch(d, typed("reduce", "reduce", src.DType), g, &args)
	if args.chunks > 1 {
		d.reduce(op.OfPartials(), dst, partial)
	}
}

func (d *device) ArgReduce(op prim.ReduceOp, dst, src prim.View, dim int) {
	defer d.enter("ArgReduce").leave()
	d.scan(typed("reduce", "arg_reduce", src.DType), op, dst, src, dim)
}

// scan runs a kernel in which a team walks each line of src.
func (d *device) scan(k kernel, op prim.ReduceOp, dst, src prim.View, dim int) {
	var args struct {
		space
		dst, src     operand
		op, together int
	}
	args.space = d.along(dim, binding{&args.src, src}, binding{&args.dst, dst})
	g, together := args.teams(&args.src)
	args.op, args.together = int(op), together
	launch(d, k, g, &args)
}
