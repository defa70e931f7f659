//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

func (d *device) Fill(dst prim.View, value prim.Scalar) {
	if dst.DType.IsComplex() {
		prim.FillComplex(d, dst, value)
		return
	}
	defer d.enter("Fill").leave()
	d.fill(dst, value)
}

func (d *device) fill(dst prim.View, value prim.Scalar) {
	var args struct {
		space
		dst   operand
		value prim.Scalar
	}
	args.space, args.value = d.elementwise(binding{&args.dst, dst}), narrowed(value, dst.DType)
	launch(d, typed("elementwise", "fill", dst.DType), args.shares(), &args)
}

// narrowed returns value as an integer dtype would hold it, since kernels compute in int64.
func narrowed(value prim.Scalar, dtype prim.DType) prim.Scalar {
	switch unused := 64 - 8*dtype.Size(); {
	case dtype.Is(prim.Signed):
		value.Int = value.Int << unused >> unused
	case dtype.Is(prim.Unsigned):
		value.Int = int64(uint64(value.Int) << unused >> unused)
	case dtype.Is(prim.Booleans):
		value.Int = int64(flag(value.Int != 0))
	case !dtype.IsFloat():
		panic(prim.NoKernel("cuda", dtype))
	}
	return value
}

func (d *device) Within(x prim.View, low, high int64) bool {
	defer d.enter("Within").leave()
	args := struct {
		space
		x         operand
		low, high int64
		fault     uint64
	}{low: low, high: high, fault: d.faultRecord()}
	args.space = d.elementwise(binding{&args.x, x})
	launch(d, kernel{module: "index", name: "within"}, args.shares(), &args)
	return true
}

func (d *device) Iota(dst prim.View) {
	defer d.enter("Iota").leave()
	launch(d, kernel{module: "elementwise", name: "iota"}, threadEach(dst.Numel), &struct {
		dst   uint64
		count int
	}{d.address(dst), dst.Numel})
}

func (d *device) Random(dst prim.View, draw prim.Draw) {
	defer d.enter("Random").leave()
	args := struct {
		space
		dst          operand
		distribution int
		key, block   uint64
		a, b         float64
	}{distribution: int(draw.Distribution), key: draw.Key, block: draw.Block, a: draw.A, b: draw.B}
	args.space = d.elementwise(binding{&args.dst, dst})
	launch(d, typed("random", "random_fill", dst.DType), args.shares(), &args)
}

func (d *device) Copy(dst, src prim.View) {
	if dst.DType.IsComplex() {
		prim.CopyComplex(d, dst, src)
		return
	}
	defer d.enter("Copy").leave()
	d.copy(dst, src)
}

func (d *device) copy(dst, src prim.View) {
	const tile = 32
	var args struct {
		space
		dst, src operand
	}
	args.space = d.elementwise(binding{&args.dst, dst}, binding{&args.src, src})
	if dst.DType == src.DType && args.src.step > 1 &&
		args.src.strides[0] == 1 && min(args.length, args.shape[0]) >= tile/2 {
		tiles := ceilDiv(args.lines, tile) * ceilDiv(args.length, tile)
		launch(d, typed("elementwise", "transpose", src.DType), grid{tiles, blockSize}, &args)
		return
	}
	launch(d, typed("elementwise", "copy", src.DType), args.shares(), &args)
}

// copied returns a contiguous temporary with the values of v.
func (d *device) copied(v prim.View, dtype prim.DType) prim.View {
	copied := d.temporary(dtype, v.Shape...)
	d.copy(copied, v)
	return copied
}

func (d *device) Where(dst, condition, a, b prim.View) {
	if dst.DType.IsComplex() {
		for which := range 2 {
			d.Where(dst.Part(which), condition, a.Part(which), b.Part(which))
		}
		return
	}
	defer d.enter("Where").leave()
	var args struct {
		space
		dst, condition, a, b operand
	}
	args.space = d.elementwise(binding{&args.dst, dst},
		binding{&args.condition, condition}, binding{&args.a, a}, binding{&args.b, b})
	launch(d, typed("elementwise", "where", dst.DType), args.shares(), &args)
}

func (d *device) Unary(op prim.UnaryOp, dst, x prim.View) {
	defer d.enter("Unary").leave()
	args := struct {
		space
		dst, x operand
		op     int
	}{op: int(op)}
	args.space = d.elementwise(binding{&args.dst, dst}, binding{&args.x, x})
	launch(d, typed("arithmetic", "unary", x.DType), args.shares(), &args)
}

func (d *device) Binary(op prim.BinaryOp, dst, a, b prim.View) {
	defer d.enter("Binary").leave()
	d.binary(op, dst, a, b, prim.Scalar{})
}

// roots stand in for the powers with these exponents, from which they differ at -0 and -Inf.
var roots = map[float64]prim.UnaryOp{0.5: prim.Sqrt, -0.5: prim.Rsqrt}

func (d *device) BinaryScalar(op prim.BinaryOp, dst, a prim.View, b prim.Scalar) {
	if root, ok := roots[b.Float]; ok && op == prim.Pow && a.DType.IsFloat() {
		d.Unary(root, dst, a)
		return
	}
	defer d.enter("BinaryScalar").leave()
	d.binary(op, dst, a, prim.View{}, narrowed(b, a.DType))
}

// binary takes number for b if that is absent.
func (d *device) binary(op prim.BinaryOp, dst, a, b prim.View, number prim.Scalar) {
	args := struct {
		space
		dst, a, b operand
		number    prim.Scalar
		op        int
	}{number: number, op: int(op)}
	args.space = d.elementwise(binding{&args.dst, dst}, binding{&args.a, a}, binding{&args.b, b})
	launch(d, typed("arithmetic", "binary", a.DType), args.shares(), &args)
}
