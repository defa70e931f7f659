package dist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

const sumGradient = "the gradient of Sum"

// What a rank sends in place of a gradient once its pass is over, and if it had no examples.
var passEnded, noPass = []byte{1}, []byte{}

var errUnevenSums = errors.New("dist: the ranks are at different calls of Sum, " +
	"or its shapes differ; all must run the same synchronized layers, in the same order")

// sums is what a world knows of the calls of Sum.
type sums struct {
	count int
	// weight is that of this rank's loss in the running pass of a replica, or 0 outside one.
	weight float64
	// failed says that an exchange of gradients failed in that pass, which all ranks know.
	failed bool
}

// Sum returns the sum of every rank's floating-point t, which has one shape on all and passes
// through the CPU. Its gradient reaches each rank's t, weighted as Replica.Backward weights the
// ranks' losses. This is what nnlayers.NewSyncBatchNorm is built on.
//
// It is collective, and so is a backward pass through it. After the first call, replicas send their
// gradients when the pass is over, and Accumulate is collective too.
func (w *World) Sum(t *tensor.Tensor) (sum *tensor.Tensor, err error) {
	if w.comm == nil {
		return t, nil
	}
	w.sums.count++
	err = tensor.Try(func() { sum = w.summing("Sum", w.sums.count).Apply(t)[0] })
	return sum, err
}

// summing returns the op for the given call of Sum. Its gradient is a sum too.
func (w *World) summing(call string, number int) grad.Function {
	return grad.Function{
		Name: "Sum",
		Forward: func(_ *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
			sum, err := w.addUp(call, number, in[0])
			if err != nil {
				w.sums.failed = true
				panic(&tensor.Error{Op: "Sum", Err: err})
			}
			return []*tensor.Tensor{sum}
		},
		Backward: func(_ *grad.Context, grads []*tensor.Tensor) []*tensor.Tensor {
			weight := cmp.Or(w.sums.weight, 1)
			weighted := grads[0].To(tensor.Float64).MulScalar(weight)
			sum := w.summing(sumGradient, number).Apply(weighted)[0]
			return []*tensor.Tensor{sum.DivScalar(weight)}
		},
	}
}

func (w *World) addUp(call string, number int, t *tensor.Tensor) (*tensor.Tensor, error) {
	var body []byte
	err := try(func() error {
		if !t.DType().IsFloat() {
			return fmt.Errorf("dist: Sum needs a floating-point tensor, not %v", t.DType())
		}
		body = appendFloats(appendFloats(nil, float64(number)), tensor.ToSlice[float64](t)...)
		return nil
	})
	all, err := w.exchange(call, body, err)
	if err != nil {
		return nil, err
	}
	parts, err := contributions(all)
	if err != nil {
		return nil, err
	}
	sum := make([]float64, t.Numel())
	for _, part := range parts {
		values, _ := cutFloats(part, 1+len(sum))
		for i, v := range values[1:] {
			sum[i] += v
		}
	}
	return tensor.FromSlice(sum).Reshape(t.Shape()...).To(t.DType()).ToDevice(t.Device()), nil
}

// contributions returns the bodies of the ranks that have a pass, provided that all of those are at
// the same call with as many values, or at the end.
func contributions(all [][]byte) ([][]byte, error) {
	parts := slices.DeleteFunc(all, func(body []byte) bool { return len(body) == 0 })
	for _, part := range parts {
		number := min(len(part), 8)
		if len(part) != len(parts[0]) || !slices.Equal(part[:number], parts[0][:number]) {
			return nil, errUnevenSums
		}
	}
	return parts, nil
}

// weighingSums runs a pass over a loss of the given weight.
func (w *World) weighingSums(weight float64, pass func() error) error {
	w.sums.weight = weight
	defer func() { w.sums.weight = 0 }()
	return pass()
}

// whileSumming runs a replica's pass, which is nil on a rank without examples. That rank still
// takes part in each exchange of the others' passes.
func (w *World) whileSumming(weight float64, pass func() error) (failure error) {
	w.sums.failed = false
	own := noPass
	if pass != nil {
		own, failure = passEnded, w.weighingSums(weight, pass)
	}
	for w.sums.count > 0 && !w.sums.failed {
		all, err := w.exchange(sumGradient, own, failure)
		if err == nil {
			all, err = contributions(all)
		}
		if err != nil || len(all) == 0 || slices.Equal(all[0], passEnded) {
			return err
		}
	}
	return failure
}
