//go:build cuda

package kernels_cuda

import (
	"strconv"

	"github.com/strut/strut/internal/prim"
)

// From attention/squares.cuh and backward.cuh.
const (
	minDepth, maxDepth      = 64, 256
	blockRows, blockThreads = 64, 128
	summaryFields           = 4
)

const (
	// busyBlocks gives each multiprocessor of a large GPU about four.
	busyBlocks = 512
	// fewestKeys is the size of a part below which merging costs more than splitting gains.
	// Every part is a multiple of it, and so of a kernel's step.
	fewestKeys = 256
)

func widest(op prim.Attention) int { return max(op.Key.Shape[3], op.Value.Shape[3]) }

func depthOf(op prim.Attention) int { return max(ceilPowerOfTwo(widest(op)), minDepth) }

func onTensorCores(name string, op prim.Attention) kernel {
	return kernel{"attention_" + op.Query.DType.String(), name + "_", strconv.Itoa(depthOf(op))}
}

// attendOnTensorCores splits the keys if they far outnumber queries that leave the GPU idle.
func (d *device) attendOnTensorCores(op prim.Attention) {
	tiles, queries, keys := groupTiles(op, blockRows), op.Query.Shape[2], op.Key.Shape[2]
	parts := 1
	if keys >= 4*queries {
		parts = max(busyBlocks/tiles, 1)
	}
	d.attendInParts(op, onTensorCores("attend", op), grid{tiles, blockThreads},
		ceilDiv(keys, parts*fewestKeys)*fewestKeys)
}

func (d *device) gradientsOnTensorCores(op prim.Attention, args *attention) {
	columns := depthOf(op) // GradColumns of attention/backward.cuh
	if columns == maxDepth {
		columns = minDepth
	}
	args.columnTiles = ceilDiv(op.Query.Shape[3], columns)
	blocks := groupTiles(op, blockRows) * args.columnTiles
	launch(d, onTensorCores("query_grad", op), grid{blocks, blockThreads}, args)

	args.columnTiles = ceilDiv(widest(op), columns)
	blocks = op.Key.Shape[0] * op.Key.Shape[1] * ceilDiv(op.Key.Shape[2], blockRows) * args.columnTiles
	launch(d, onTensorCores("key_value_grad", op), grid{blocks, blockThreads}, args)
}
