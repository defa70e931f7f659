//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var _ prim.NormKernels = (*device)(nil)

func (d *device) Norm(op prim.Norm, y prim.View) {
	defer d.enter("Norm").leave()
	var args struct {
		space
		x, y, weight, bias, stats operand
		eps                       float64
		centered, together        int
	}
	args.space = d.rows(rowCount(op.X), binding{&args.x, op.X},
		binding{&args.y, y}, binding{&args.stats, op.Stats})
	args.weight, args.bias = d.everyRow(op.Weight), d.everyRow(op.Bias)
	g, together := args.teams(&args.x)
	args.eps, args.centered, args.together = op.Eps, flag(op.Centered), together
	launch(d, typed("layernorm", "row_norm", y.DType), g, &args)
}

// everyRow returns an operand that is the same contiguous vector on each line.
func (d *device) everyRow(v prim.View) (o operand) {
	if v.Present() {
		d.elementwise(binding{&o, v})
	}
	return o
}

func (d *device) NormGrad(op prim.Norm, dx, dWeight, dBias, dy prim.View) {
	defer d.enter("NormGrad").leave()
	m := columned{rowCount(dy), dy.Numel / rowCount(dy)}
	var args struct {
		space
		x, dy, weight, stats       operand
		dx, dWeight, dBias         operand
		strips, centered, together int
	}
	args.space = d.rows(m.rows, binding{&args.x, op.X}, binding{&args.dy, dy},
		binding{&args.stats, op.Stats}, binding{&args.dx, dx})
	args.weight, args.centered = d.everyRow(op.Weight), flag(op.Centered)
	if dWeight.Present() || dBias.Present() {
		args.strips = m.strips()
	}
	blocks := args.strips
	switch {
	case !dx.Present():
	case args.packs() >= maxThreads:
		args.together, blocks = 1, blocks+m.rows
	default:
		blocks += ceilDiv(m.rows, maxThreads/warp)
	}
	var completeWeight, completeBias func()
	args.dWeight, completeWeight = d.columnSums(m, dWeight)
	args.dBias, completeBias = d.columnSums(m, dBias)
	launch(d, typed("layernorm", "row_norm_grad", dy.DType), grid{blocks, maxThreads}, &args)
	completeWeight()
	completeBias()
}
