//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

func (d *device) Gather(dst, src, index prim.View, dim int) error {
	defer d.enter("Gather").leave()
	d.gather(dst, src, index, dim)
	return nil
}

func (d *device) gather(dst, src, index prim.View, dim int) {
	eachPart(dst, src, func(dst, src prim.View) {
		args := d.indexed(dst, src, index, dim, src.Shape[dim])
		launch(d, typed("index", "gather", dst.DType), threadEach(index.Numel), &args)
	})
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

// eachPart calls move with dst and src or, if they are complex, with each of their parts.
func eachPart(dst, src prim.View, move func(dst, src prim.View)) {
	if !dst.DType.IsComplex() {
		move(dst, src)
		return
	}
	for which := range 2 {
		move(dst.Part(which), src.Part(which))
	}
}

// indexed is Indexed of index.cuh.
type indexed struct {
	space
	dst, src, index operand
	size, inner     int
	fault           uint64
}

func (d *device) indexed(dst, src, index prim.View, dim, size int) indexed {
	args := indexed{size: size, inner: 1, fault: d.faultRecord()}
	for _, later := range index.Shape[dim+1:] {
		args.inner *= later
	}
	args.space = d.along(dim,
		binding{&args.index, index}, binding{&args.dst, dst}, binding{&args.src, src})
	return args
}
