package dist

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/tensor"
)

// OnFirst runs fn on rank 0 alone, as for saving. All ranks wait for it and get its error.
// It is collective, so fn must not be.
func (w *World) OnFirst(fn func() error) error {
	if err := w.share("OnFirst", nil); err != nil {
		return err
	}
	var failure error
	if w.Rank() == 0 {
		failure = fn()
	}
	return w.endOnFirst(failure)
}

// Any reports whether the condition holds on some rank. It lets ranks decide together on
// what each sees for itself, such as a clock or a signal. It is collective.
func (w *World) Any(condition bool) (bool, error) {
	var body []byte
	if condition {
		body = []byte{1}
	}
	all, err := w.exchange("Any", body, nil)
	return slices.ContainsFunc(all, func(body []byte) bool { return len(body) > 0 }), err
}

// Mean returns the mean of a metric over all ranks' examples, given its mean over this
// rank's count of them. With a count of 0 the value is ignored. It is collective.
func (w *World) Mean(value float64, count int) (float64, error) {
	all, err := w.exchange("Mean", appendFloats(nil, value, float64(count)), checkCount(count))
	if err != nil {
		return 0, err
	}
	var mean, total float64
	parts := make([][]float64, len(all))
	for rank, body := range all {
		parts[rank], _ = cutFloats(body, 2)
		total += parts[rank][1]
	}
	if total == 0 {
		return 0, errNoExamples
	}
	for _, part := range parts {
		if part[1] > 0 {
			mean += part[0] * (part[1] / total)
		}
	}
	return mean, nil
}

var errNoExamples = errors.New("dist: the count of examples is 0 on every rank")

func checkCount(count int) error {
	if count < 0 {
		return fmt.Errorf("dist: there is no mean of %d examples", count)
	}
	return nil
}

// Gather returns a copy of every rank's t, by rank, on t's device and without a history.
// Shapes may differ. Each is at most 1 GiB, and passes through the CPU. It is collective.
func (w *World) Gather(t *tensor.Tensor) ([]*tensor.Tensor, error) {
	own, err := encode(t)
	all, err := w.exchange("Gather", own, err)
	if err != nil {
		return nil, err
	}
	tensors := make([]*tensor.Tensor, len(all))
	for rank, body := range all {
		if tensors[rank], err = decode(body, t.Device()); err != nil {
			return nil, err
		}
	}
	return tensors, nil
}

// encode returns t's dtype, rank, shape and elements.
func encode(t *tensor.Tensor) ([]byte, error) {
	var body bytes.Buffer
	err := try(func() error {
		body.Write(appendFloats(nil, float64(t.DType()), float64(t.Rank())))
		for _, size := range t.Shape() {
			body.Write(appendFloats(nil, float64(size)))
		}
		_, err := t.WriteTo(&body)
		return err
	})
	return body.Bytes(), err
}

func decode(body []byte, device tensor.Device) (*tensor.Tensor, error) {
	kind, body := cutFloats(body, 2)
	sizes, body := cutFloats(body, int(kind[1]))
	shape := make([]int, len(sizes))
	for d, size := range sizes {
		shape[d] = int(size)
	}
	factory := tensor.Factory{DType: tensor.DType(kind[0]), Device: device}
	return factory.Read(bytes.NewReader(body), shape...)
}

// try returns fn's error or that of a failed op, which the other ranks must hear of too.
func try(fn func() error) (err error) {
	if thrown := tensor.Try(func() { err = fn() }); thrown != nil {
		return thrown
	}
	return err
}
