//go:build cuda

package kernels_cuda

import (
	"fmt"
	"math/bits"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/ptx"
)

const (
	warp       = 32
	blockSize  = 256
	maxThreads = 512 // MAX_THREADS of numbers.cuh
	// busyThreads is about how many threads keep a large GPU's memory busy.
	busyThreads = 1 << 17
)

// A kernel is an entry point in src/module.cu.
type kernel struct{ module, name, suffix string }

// typed returns the variant of a kernel that computes in the type for dtype.
func typed(module, name string, dtype prim.DType) kernel {
	if dtype.IsComplex() {
		panic(prim.NoKernel("cuda", dtype))
	}
	switch dtype.Compute() {
	case prim.Float32:
		return kernel{module, name, "_f32"}
	case prim.Float64:
		return kernel{module, name, "_f64"}
	case prim.Int64:
		return kernel{module, name, "_i64"}
	}
	panic(prim.NoKernel("cuda", dtype))
}

// A grid is so many blocks of so many threads.
type grid struct{ blocks, threads int }

// threadEach returns a grid with at least n threads.
func threadEach(n int) grid {
	return grid{ceilDiv(n, blockSize), min(ceilDiv(n, warp)*warp, blockSize)}
}

// teamSize returns the size of a block that works together on so many packs.
func teamSize(packs int) int { return min(max(ceilPowerOfTwo(packs)/2, warp), maxThreads) }

// launch queues a kernel, unless its grid is empty. Args mirrors the kernel's struct
// field for field, each of 8 bytes.
func launch[Args any](d *device, k kernel, g grid, args *Args) {
	if g.blocks == 0 {
		return
	}
	// Launch takes 8 bytes from each pointer and lays them side by side, which
	// restores the struct where the driver looks for the only parameter.
	words := unsafe.Slice((*uint64)(unsafe.Pointer(args)), unsafe.Sizeof(*args)/8)
	d.words = d.words[:0]
	for i := range words {
		d.words = append(d.words, unsafe.Pointer(&words[i]))
	}
	d.check(d.function(k).Launch(g.blocks, 1, 1, g.threads, 1, 1, 0, d.stream, d.words))
}

// function loads a kernel on its first use. The driver compiles a module's PTX for
// the GPU then, and keeps the result on disk.
func (d *device) function(k kernel) cu.Function {
	if function, ok := d.functions[k]; ok {
		return function
	}
	module, ok := d.modules[k.module]
	if !ok {
		text, err := ptx.Module(k.module)
		d.check(err)
		if module, err = cu.LoadData(text); err != nil {
			d.check(fmt.Errorf("loading the kernels of %s.cu: %w", k.module, err))
		}
		d.modules[k.module] = module
	}
	function, err := module.Function(k.name + k.suffix)
	d.check(err)
	d.functions[k] = function
	return function
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

// flag is a bool as a kernel's struct holds it.
func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
