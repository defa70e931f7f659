//go:build cuda

package kernels_cuda

import (
	"cmp"
	"fmt"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/library"
	"github.com/strut/strut/kernels_cuda/internal/ptx"
)

// Describe lists the driver, the GPUs and the libraries that the one with the given index would
// get, or why each is missing. It makes no context, so another process may still take the GPU.
func Describe(index int) (facts []prim.Fact) {
	add := func(name, value string, err error) {
		if err != nil {
			value = err.Error()
		}
		facts = append(facts, prim.Fact{Name: name, Value: value})
	}
	// Without a GPU to suit, any build of a library is worth showing.
	suited := library.GPU{Driver: 13, Major: 9}

	driver, err := library.Driver()
	if version := cu.Version(); version > 0 {
		driver += fmt.Sprintf(", for CUDA %d.%d", version/1000, version%1000/10)
		suited.Driver = driverMajor()
	}
	if err != nil {
		err = fmt.Errorf("%w\nInstall NVIDIA's driver. In a container, pass the GPU in, as with %q",
			err, "docker run --gpus all")
	}
	add("Driver", driver, err)

	count, _ := cu.NumDevices()
	for i := range max(count, 1) { // find says why there is none
		text, gpu, err := describeGPU(i)
		if add(fmt.Sprint("cuda:", i), text, err); i == index && err == nil {
			suited = gpu
		}
	}
	blas, err := library.CuBLAS(suited)
	add("cuBLAS", blas.String(), err)
	nccl, err := library.NCCL(suited)
	if err != nil {
		err = fmt.Errorf("needed only to train on several GPUs. %w", err)
	}
	add("NCCL", nccl.String(), err)
	return facts
}

func describeGPU(index int) (string, library.GPU, error) {
	gpu, err := find(index)
	if err != nil {
		return "", library.GPU{}, err
	}
	name, nameErr := gpu.Name()
	bytes, memoryErr := gpu.TotalMem()
	needs, err := requirements(gpu)
	text := fmt.Sprintf("%s, compute capability %d.%d, %.1f GiB",
		name, needs.Major, needs.Minor, float64(bytes)/(1<<30))
	return text, needs, cmp.Or(nameErr, memoryErr, err)
}

var _ prim.Diagnosable = (*device)(nil)

func (d *device) MultipliesBFloat16() bool { return d.hasAmpereCores() }

func (d *device) Launched() map[string]map[string]bool {
	defer d.enter("Launched").leave()
	entries, err := ptx.Entries()
	d.check(err)
	launched := map[string]map[string]bool{}
	for module, names := range entries {
		launched[module] = map[string]bool{}
		for _, name := range names {
			launched[module][name] = false
		}
	}
	for k := range d.functions { // each is looked up by its first launch
		launched[k.module][k.name+k.suffix] = true
	}
	return launched
}
