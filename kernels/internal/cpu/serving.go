package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/vision"
)

var _ prim.ServingKernels = Backend

func (backend) PacksFilters(weight *prim.Layout, groups int, window prim.Window) bool {
	const worthPacking = 4 << 10 // elements
	return weight.Numel >= worthPacking && vision.Packs(filtersOf(weight.Shape), groups, window)
}

func (c backend) PackWeight(weight prim.View) *prim.Memory {
	packed := c.Alloc(weight.Numel * weight.DType.Size())
	var r relayout
	r.filters(weight, source).Pack(slice[float32](packed.Host, weight.Numel))
	r.finish()
	return packed
}

func (backend) UnpackWeight(weight prim.View, packed *prim.Memory) {
	var r relayout
	r.filters(weight, destination).Unpack(slice[float32](packed.Host, weight.Numel))
	r.finish()
}

func (c backend) ConvThen(
	y, x prim.View, weight prim.Weight, bias prim.View, window prim.Window, then prim.Epilogue,
) {
	var r relayout
	e := vision.Epilogue{
		Bias: r.vector(bias, source), Residual: r.pixels(then.Residual, source),
		ReLU: then.Activates && then.Activation == prim.ReLU,
	}
	if then.Norm != nil {
		e.Norm = new(r.norm(*then.Norm))
	}
	filters := filtersOf(weight.Shape)
	if weight.Packed {
		filters.Data, filters.Packed = slice[float32](weight.Memory.Host, weight.Numel), true
	} else {
		filters = r.filters(weight.View, source)
	}
	vision.Conv(r.images(y, destination), r.images(x, source), filters, window, e)
	r.finish()
	if then.Activates && !e.ReLU {
		c.Unary(then.Activation, y, y)
	}
}

func (c backend) MatMulThen(dst, a, b, bias prim.View, then prim.Epilogue) {
	if dst.Numel == 0 || a.Numel == 0 || areSmall(dst, a, b) {
		c.MatMul(dst, a, b, bias, prim.Overwrite)
		c.applyInPlace(dst, then)
		return
	}
	p := product(dst, a, b, bias, prim.Overwrite, 0)
	if p.Activation = activationOf(then); then.Residual.Present() {
		p.Residual = operand(then.Residual, 0)
	}
	p.Run()
}

func activationOf(e prim.Epilogue) func(dst, x []float32) {
	if !e.Activates {
		return nil
	}
	return float32Loops.unaries[e.Activation]
}

func (c backend) applyInPlace(y prim.View, e prim.Epilogue) {
	if e.Residual.Present() {
		c.Binary(prim.Add, y, y, e.Residual)
	}
	if e.Activates {
		c.Unary(e.Activation, y, y)
	}
}
