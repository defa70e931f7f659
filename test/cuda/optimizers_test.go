//go:build cuda

package cuda_test

import (
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// The reference cases have the other optimizers.
func TestLBFGSAndAveraging(t *testing.T) {
	averageOn := func(device tensor.Device) *tensor.Tensor {
		m := newTree(1)
		expect.NoError(t, module.ToDevice(m, device))
		search, average := optim.NewLBFGS(m, 1, optim.StrongWolfe(), optim.Evaluations(4)), optim.NewEMA(m, 0.5)
		for range 2 {
			expect.Must(search.Step(m.loss))
			expect.NoError(t, average.Update())
		}
		return average.Model().tied.Value()
	}
	expect.AsOnCPU(t, "the average", openGPU(t), averageOn(openGPU(t)), averageOn(tensor.CPU), 100)
}
