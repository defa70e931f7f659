//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

// From attention_split.cu, where a block has a thread for each key of its part.
const fewRows, partKeys, splitThreads = 8, 128, 128

// decodes reports whether attendFew takes op.
func decodes(op prim.Attention) bool {
	return op.Query.DType == prim.Float32 && op.Query.Shape[2] <= fewRows &&
		inRuns(op.Key) && inRuns(op.Value)
}

func (d *device) attendFew(op prim.Attention) {
	few := kernel{"attention_split", "attend_few", "_f32"}
	d.attendInParts(op, few, grid{groupTiles(op, fewRows), splitThreads}, partKeys)
}

// attendInParts launches the blocks of each for every part of so many keys, and then merges
// the parts if there are several.
func (d *device) attendInParts(op prim.Attention, k kernel, each grid, keys int) {
	args, columns := d.bindAttention(op), op.Out.Shape[3]
	args.parts, args.partKeys = ceilDiv(op.Key.Shape[2], keys), keys
	if args.parts == 1 {
		launch(d, k, each, args)
		return
	}
	args.partSums = d.heads(d.temporary(prim.Float32, withColumns(op.Out, args.parts*columns)...))
	args.partStats = d.heads(d.temporary(prim.Float32, withColumns(op.Out, args.parts*2)...))
	launch(d, k, grid{each.blocks * args.parts, each.threads}, args)

	args.columnTiles = ceilDiv(columns, warp)
	merge := kernel{"attention_split", "merge_", op.Out.DType.String()}
	launch(d, merge, grid{groupTiles(op, 1) * args.columnTiles, splitThreads}, args)
}
