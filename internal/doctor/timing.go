package doctor

import (
	"fmt"
	"math"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// timings times a square product in each dtype. The matrices grow until that takes a while, so a
// slow device is done soon and a fast one is kept busy.
func timings(device tensor.Device, dtypes []tensor.DType) (facts []prim.Fact, err error) {
	const smallest, largest, aWhile = 128, 4096, 10 * time.Millisecond
	for _, dtype := range dtypes {
		n, took := smallest/2, time.Duration(0)
		for n < largest && took < aWhile {
			n *= 2
			if took, err = timeProduct(tensor.Factory{Device: device, DType: dtype}, n); err != nil {
				return facts, err
			}
		}
		rate := 2 * math.Pow(float64(n), 3) / took.Seconds() / 1e9
		facts = append(facts, prim.Fact{
			Name:  fmt.Sprint(dtype, " product"),
			Value: fmt.Sprintf("%d × %[1]d in %.3g ms, %.1f GFLOP/s", n, 1e3*took.Seconds(), rate),
		})
	}
	return facts, nil
}

// timeProduct returns the shortest of a few runs. The first also waits for its operands.
func timeProduct(f tensor.Factory, n int) (time.Duration, error) {
	a, b, shortest := f.Randn(n, n), f.Randn(n, n), time.Duration(math.MaxInt64)
	for range 5 {
		began := time.Now()
		err := grad.Scope(func(in ...*tensor.Tensor) error { // so that no later run allocates
			_ = in[0].MatMul(b)
			return f.Device.Synchronize()
		}, a)
		if err != nil {
			return 0, err
		}
		shortest = min(shortest, time.Since(began))
	}
	return shortest, nil
}
