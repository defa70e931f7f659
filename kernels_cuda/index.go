//go:build cuda

package kernels_cuda

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// searchedLength is the longest line in which a scatter finds equal indices without sorting.
const searchedLength = 32

func (d *device) Gather(dst, src, index prim.View, dim int) error {
	defer d.enter("Gather").leave()
	d.indexed("gather", indexedViews{dst: dst, src: src, index: index}, dim, src.Shape[dim], joining{})
	return nil
}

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
	views := indexedViews{dst: dst, src: src, index: index}
	if index.Shape[dim] > searchedLength && index.Numel > 0 {
		views.order = d.sortedPositions(index, dim)
	}
	d.indexed("scatter", views, dim, dst.Shape[dim], join)
}

func (d *device) Ravel(dst, major, index prim.View, size int) error {
	defer d.enter("Ravel").leave()
	args := struct {
		space
		dst, major, index operand
		size              int
		fault             uint64
	}{size: size, fault: d.faultRecord()}
	args.space = d.elementwise(
		binding{&args.dst, dst}, binding{&args.major, major}, binding{&args.index, index})
	launch(d, kernel{module: "index", name: "ravel"}, args.shares(), &args)
	return nil
}

// sortedPositions sorts each line of index along dim, but a broadcast line only once.
func (d *device) sortedPositions(index prim.View, dim int) prim.View {
	distinct := slices.Clone(index.Shape)
	for e, stride := range index.Strides {
		if stride == 0 && e != dim {
			distinct[e] = 1
		}
	}
	order := d.temporary(prim.Int64, distinct...)
	d.argSort(order, index.With(prim.NewLayout(distinct, index.Strides, index.Offset)),
		dim, prim.Ascending, 0)
	return order.With(order.Broadcast(index.Shape))
}

type indexedViews struct{ dst, src, index, order prim.View }

func (d *device) indexed(name string, v indexedViews, dim, size int, join joining) {
	if v.dst.DType.IsComplex() {
		for which := range 2 {
			parts := indexedViews{v.dst.Part(which), v.src.Part(which), v.index, v.order}
			d.indexed(name, parts, dim, size, join)
		}
		return
	}
	args := struct {
		space
		dst, src, index, order operand
		size, inner            int
		joining
		fault uint64
	}{size: size, inner: 1, joining: join, fault: d.faultRecord()}
	for _, later := range v.index.Shape[dim+1:] {
		args.inner *= later
	}
	args.space = d.along(dim, binding{&args.index, v.index}, binding{&args.dst, v.dst},
		binding{&args.src, v.src}, binding{&args.order, v.order})
	launch(d, typed("index", name, v.dst.DType), threadEach(v.index.Numel), &args)
}
