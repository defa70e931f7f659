package grad_test

import (
	"runtime"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// runningSums reads and writes one row at a time.
func runningSums(in ...*tensor.Tensor) *tensor.Tensor {
	x, sums := in[0], in[0].ZerosLike()
	for i := 1; i < x.Size(0); i++ {
		sums.At(i).CopyFrom(sums.At(i - 1).Add(x.At(i).Sin()))
	}
	return sums.Square().Sum()
}

func TestLoopOverRowsCostsEachRowOnceInARecordedPass(t *testing.T) {
	if err := grad.CheckSecondOrder(runningSums, doubles(1).Randn(4, 2)); err != nil {
		t.Error(err)
	}
	allocated := func(rows int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		x := tensor.Ones(rows, 256).RequireGrad()
		backward(t, runningSums(x), grad.CreateGraph())
		backward(t, x.Grad().Sum())
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(50), allocated(200); many > 6*few {
		t.Errorf("four times the rows took %d bytes instead of %d", many, few)
	}
}

func TestRecordedPassLeavesAGradientThatAHookKeptAlone(t *testing.T) {
	x := tensor.Ones(2).RequireGrad()
	y := x.Clone()
	y.At(0).Zero()
	var kept *tensor.Tensor
	grad.Hook(y, func(g *tensor.Tensor) *tensor.Tensor {
		kept = g
		return nil
	})
	backward(t, y.At(0).Add(y.At(1)), grad.CreateGraph())
	expect.Values(t, tensor.Cat(0, kept, x.Grad()), 1, 1, 0, 1)
}
