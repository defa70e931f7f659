package simd

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"
)

// InstructionSet names a path through this package.
type InstructionSet uint8

// The paths.
const (
	Go InstructionSet = iota
	AVX2
	AVX512
	NEON
)

// String is the path's value of STRUT_SIMD.
func (s InstructionSet) String() string {
	return [...]string{Go: "go", AVX2: "avx2", AVX512: "avx512", NEON: "neon"}[s]
}

var path InstructionSet

func init() {
	var err error
	if path, err = choosePath(os.Getenv("STRUT_SIMD"), Paths()); err != nil {
		panic(err)
	}
}

// Path is the instruction set in use: the processor's best, unless STRUT_SIMD names another.
func Path() InstructionSet { return path }

// Lanes is the number of float32s in a vector of the path in use. The Go path counts as four.
func Lanes() int { return [...]int{Go: 4, AVX2: 8, AVX512: 16, NEON: 4}[path] }

// Paths lists the paths that this processor can run, best last.
func Paths() []InstructionSet {
	x86 := &cpu.X86
	switch {
	case runtime.GOARCH == "arm64":
		return []InstructionSet{Go, NEON}
	case runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA:
		return []InstructionSet{Go}
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL:
		return []InstructionSet{Go, AVX2, AVX512}
	}
	return []InstructionSet{Go, AVX2}
}

func choosePath(name string, paths []InstructionSet) (InstructionSet, error) {
	if name == "" {
		return paths[len(paths)-1], nil
	}
	for s := Go; s <= NEON; s++ {
		if s.String() != name {
			continue
		}
		if !slices.Contains(paths, s) {
			return Go, fmt.Errorf("strut: STRUT_SIMD=%s, but this processor has only %v", name, paths)
		}
		return s, nil
	}
	return Go, fmt.Errorf("strut: STRUT_SIMD=%q is not one of go, avx2, avx512 and neon", name)
}
