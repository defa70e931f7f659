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
	d.indexed("gather",
		indexedViews{dst: dst, src: src, index: index}, dim, src.Shape[dim], prim.Overwrite)
	return nil
}

func (d *device) Scatter(dst, src, index prim.View, dim int, mode prim.WriteMode) error {
	defer d.enter("Scatter").leave()
	views := indexedViews{dst: dst, src: src, index: index}
	if index.Shape[dim] > searchedLength && index.Numel > 0 {
		views.order = d.sortedPositions(index, dim)
	}
	d.indexed("scatter", views, dim, dst.Shape[dim], mode)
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
		dim, prim.Ascending)
	return order.With(order.Broadcast(index.Shape))
}

type indexedViews struct{ dst, src, index, order prim.View }

func (d *device) indexed(name string, v indexedViews, dim, size int, mode prim.WriteMode) {
	if v.dst.DType.IsComplex() {
		for which := range 2 {
			parts := indexedViews{v.dst.Part(which), v.src.Part(which), v.index, v.order}
			d.indexed(name, parts, dim, size, mode)
		}
		return
	}
	args := struct {
		space
		dst, src, index, order  operand
		size, inner, accumulate int
		fault                   uint64
	}{size: size, inner: 1, accumulate: flag(mode == prim.Accumulate), fault: d.faultRecord()}
	for _, later := range v.index.Shape[dim+1:] {
		args.inner *= later
	}
	args.space = d.along(dim, binding{&args.index, v.index}, binding{&args.dst, v.dst},
		binding{&args.src, v.src}, binding{&args.order, v.order})
	launch(d, typed("index", name, v.dst.DType), threadEach(v.index.Numel), &args)
}
