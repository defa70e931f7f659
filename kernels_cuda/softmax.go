//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var (
	_ prim.SoftmaxKernels      = (*device)(nil)
	_ prim.CrossEntropyKernels = (*device)(nil)
)

func (d *device) Softmax(form prim.SoftmaxForm, y, x prim.View) {
	defer d.enter("Softmax").leave()
	d.softmax("softmax", form, x, y, prim.View{})
}

func (d *device) SoftmaxGrad(form prim.SoftmaxForm, dx, dy, y prim.View) {
	defer d.enter("SoftmaxGrad").leave()
	d.softmax("softmax_grad", form, dx, y, dy)
}

func (d *device) softmax(name string, form prim.SoftmaxForm, x, y, dy prim.View) {
	var args struct {
		space
		x, y, dy            operand
		logarithm, together int
	}
	args.space = d.rows(rowCount(y), binding{&args.x, x}, binding{&args.y, y}, binding{&args.dy, dy})
	g, together := args.teams(&args.y)
	args.logarithm, args.together = flag(form == prim.LogProbabilities), together
	launch(d, typed("softmax", name, y.DType), g, &args)
}

// crossEntropy is CrossEntropy of softmax.cu.
type crossEntropy struct {
	space
	logits, targets, stats, losses, dLogits operand
	ignore                                  int64
	smoothing                               float64
	fault                                   uint64
	together                                int
}

func (d *device) bindCrossEntropy(op prim.CrossEntropy, losses, dLogits prim.View) *crossEntropy {
	args := &crossEntropy{ignore: op.Ignore, smoothing: op.Smoothing}
	args.space = d.rows(op.Targets.Numel, binding{&args.logits, op.Logits}, binding{&args.targets, op.Targets},
		binding{&args.stats, op.Stats}, binding{&args.losses, losses},
		binding{&args.dLogits, dLogits})
	return args
}

func (d *device) CrossEntropy(op prim.CrossEntropy, losses prim.View) error {
	defer d.enter("CrossEntropy").leave()
	args := d.bindCrossEntropy(op, losses, prim.View{})
	g, together := args.teams(&args.logits)
	args.fault, args.together = d.faultRecord(), together
	launch(d, typed("softmax", "cross_entropy", op.Logits.DType), g, args)
	return nil
}

func (d *device) CrossEntropyGrad(op prim.CrossEntropy, dLogits, dLosses prim.View) {
	defer d.enter("CrossEntropyGrad").leave()
	args := d.bindCrossEntropy(op, dLosses, dLogits)
	launch(d, typed("softmax", "cross_entropy_grad", op.Logits.DType), args.shares(), args)
}
