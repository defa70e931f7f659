//go:build cuda

// Package library finds and opens NVIDIA's shared libraries, wherever the system, a toolkit, conda
// or pip put them, and only in a build that the GPU and its driver can run.
package library

import (
	"debug/elf"
	"fmt"
	"regexp"
	"strconv"
)

// A GPU is what decides which builds of a library can run.
type GPU struct {
	Driver       int // the newest major version of CUDA that the driver runs
	Major, Minor int // the compute capability
}

// refuses says why g cannot run what was built for a major version of CUDA, or returns nil.
func (g GPU) refuses(cuda int) error {
	if cuda > g.Driver {
		return fmt.Errorf("built for CUDA %d, and the driver is for CUDA %d", cuda, g.Driver)
	}
	if isBeforeTuring := 10*g.Major+g.Minor < 75; cuda >= 13 && isBeforeTuring {
		return fmt.Errorf("built for CUDA %d, which does not run on compute capability %d.%d",
			cuda, g.Major, g.Minor)
	}
	return nil
}

// A Library stays open until the process ends.
type Library struct {
	Handle uintptr // for dlsym, which also finds the symbols of cuBLASLt through cuBLAS's
	Path   string
}

// CuBLAS opens cuBLAS. Where it finds the builds for CUDA 12 and 13 together, it takes the newer.
func CuBLAS(gpu GPU) (Library, error) { return cuBLAS.open(gpu, places()) }

// NCCL opens NCCL.
func NCCL(gpu GPU) (Library, error) { return nccl.open(gpu, places()) }

// A product is a library in all its builds.
type product struct {
	name             string
	files            []file
	outdated         string // a file of CUDA 11, which is never opened but deserves a reason
	wheel12, wheel13 string // what pip calls its builds for CUDA 12 and 13
}

// A file is one name that a product goes by.
type file struct {
	name      string
	cuda      int    // the major version that it was built for, or 0 if the name does not tell
	companion string // a library that it needs, of the very same release
}

var (
	cuBLAS = product{
		name: "cuBLAS", wheel12: "nvidia-cublas-cu12", wheel13: "nvidia-cublas",
		outdated: "libcublas.so.11",
		files: []file{
			{name: "libcublas.so.13", cuda: 13, companion: "libcublasLt.so.13"},
			{name: "libcublas.so.12", cuda: 12, companion: "libcublasLt.so.12"},
		},
	}
	nccl = product{
		name: "NCCL", wheel12: "nvidia-nccl-cu12", wheel13: "nvidia-nccl-cu13",
		files: []file{{name: "libnccl.so.2"}},
	}
)

// NCCL has no call that names its version of CUDA, but it holds the line that it logs at its start.
var ncclBanner = regexp.MustCompile(`NCCL version [^\x00]*\+cuda(\d+)\.`)

// builtFor returns the major version of CUDA that f at path was built for, or 0 if nothing tells.
func (f file) builtFor(path string) int {
	if f.cuda != 0 {
		return f.cuda
	}
	object, err := elf.Open(path)
	if err != nil {
		return 0 // dlopen will say what is wrong with it
	}
	defer object.Close()
	section := object.Section(".rodata")
	if section == nil {
		return 0
	}
	constants, _ := section.Data()
	match := ncclBanner.FindSubmatch(constants)
	if match == nil {
		return 0
	}
	cuda, _ := strconv.Atoi(string(match[1]))
	return cuda
}
