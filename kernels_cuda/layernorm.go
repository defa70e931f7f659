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
	launch(d, typed("norm", "row_norm", y.DType), g, &args)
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
	rows := rowCount(dy)
	n := dy.Numel / rows
	var terms prim.View
	if dWeight.Present() {
		terms = d.temporary(dy.DType.Compute(), rows, n)
	}
	var args struct {
		space
		x, dy, weight, stats, dx, terms operand
		centered, together              int
	}
	args.space = d.rows(rows, binding{&args.x, op.X}, binding{&args.dy, dy}, binding{&args.stats, op.Stats},
		binding{&args.dx, dx}, binding{&args.terms, terms})
	g, together := args.teams(&args.x)
	args.weight, args.centered, args.together = d.everyRow(op.Weight), flag(op.Centered), together
	launch(d, typed("norm", "row_norm_grad", dy.DType), g, &args)
	if dWeight.Present() {
		d.reduce(prim.Sum, reshaped(dWeight, 1, n), terms)
	}
	if dBias.Present() {
		d.reduce(prim.Sum, reshaped(dBias, 1, n), reshaped(dy, rows, n))
	}
}
