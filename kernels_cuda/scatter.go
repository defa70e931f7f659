//go:build cuda

package kernels_cuda

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/strut/strut/internal/prim"
)

const (
	// searchedLength is the longest line in which a scatter finds equal indices without sorting.
	searchedLength = 32
	// mostParts is how many parts of a run one thread may be left to join.
	mostParts = 64

	// From scatter.cu.
	groupBits = 5
	keyTile   = 2048
	mergeWays = 16
)

// joining says whether a scatter joins a value with the one in its place, and by which op.
type joining struct{ accumulate, op int }

func (d *device) Scatter(dst, src, index prim.View, dim int, mode prim.WriteMode) error {
	defer d.enter("Scatter").leave()
	d.scatter(dst, src, index, dim, joining{flag(mode == prim.Accumulate), int(prim.Sum)})
	return nil
}

func (d *device) ScatterReduce(op prim.ReduceOp, dst, src, index prim.View, dim int) error {
	defer d.enter("ScatterReduce").leave()
	d.scatter(dst, src, index, dim, joining{1, int(op)})
	return nil
}

func (d *device) scatter(dst, src, index prim.View, dim int, join joining) {
	if index.Numel == 0 {
		return
	}
	length := index.Shape[dim]
	name, positionBits := "scatter_short", bits.Len(uint(length-1))
	if length > searchedLength {
		name, index = "scatter_sorted", d.sortedKeys(index, dim, dst.Shape[dim], positionBits)
	}
	eachPart(dst, src, func(dst, src prim.View) {
		args := struct {
			indexed
			joining
			positionBits int
			groups       uint64
			levels       int
		}{joining: join, positionBits: positionBits}
		args.indexed = d.indexed(dst, src, index, dim, dst.Shape[dim])
		if join.accumulate == 1 && length > mostParts {
			// All levels together have fewer groups than this.
			groups := d.temporary(dst.DType.Compute(), length/(1<<groupBits-1), args.lines)
			args.groups = d.address(groups)
			for parts := length; parts > mostParts; args.levels++ {
				parts >>= groupBits
				g := threadEach(parts * args.lines)
				launch(d, typed("scatter", "join_groups", dst.DType), g, &args)
			}
		}
		launch(d, typed("scatter", name, dst.DType), threadEach(index.Numel), &args)
	})
}

// sortedKeys returns each index with its position in the low bits, sorted along dim. A broadcast
// line is sorted only once.
func (d *device) sortedKeys(index prim.View, dim, size, positionBits int) prim.View {
	length := index.Shape[dim]
	if bits.Len(uint(size))+positionBits > 62 {
		d.check(fmt.Errorf("%d indices into a dimension of size %d are too many", length, size))
	}
	distinct := slices.Clone(index.Shape)
	for e, stride := range index.Strides {
		if stride == 0 && e != dim {
			distinct[e] = 1
		}
	}
	keys := index.With(prim.NewLayout(distinct, index.Strides, index.Offset))
	pass := func(name string, run int, g grid) {
		args := struct {
			space
			dst, src                operand
			run, size, positionBits int
			fault                   uint64
		}{run: run, size: size, positionBits: positionBits, fault: d.faultRecord()}
		sorted := d.temporary(prim.Int64, distinct...)
		args.space = d.along(dim, binding{&args.src, keys}, binding{&args.dst, sorted})
		launch(d, kernel{module: "scatter", name: name}, g, &args)
		keys = sorted
	}
	run := min(ceilPowerOfTwo(length), keyTile)
	pass("sort_keys", run, grid{keys.Numel / length * ceilDiv(length, run), teamSize(run)})
	for ; run < length; run *= mergeWays {
		pass("merge_keys", run, threadEach(keys.Numel))
	}
	return keys.With(keys.Broadcast(index.Shape))
}
