package dist

import (
	"fmt"

	kernelscuda "github.com/strut/strut/kernels_cuda"
	"github.com/strut/strut/tensor"
)

// OpenDevice is tensor.OpenDevice, except that "cuda" is this rank's GPU. The ranks of a machine
// take its GPUs in turn, so one that the launcher shows only its own gets that.
func (w *World) OpenDevice(name string) (tensor.Device, error) {
	if name == "cuda" {
		name = fmt.Sprint("cuda:", w.LocalRank()%max(1, kernelscuda.Count()))
	}
	return tensor.OpenDevice(name)
}
