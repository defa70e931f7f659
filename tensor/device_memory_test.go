package tensor_test

import (
	"errors"
	"testing"

	"github.com/strut/strut/tensor"
)

func TestCPUHasNoAllocatorStatistics(t *testing.T) {
	if stats, err := tensor.CPU.MemoryStats(), tensor.CPU.ReleaseCache(); stats != (tensor.MemoryStats{}) || err != nil {
		t.Errorf("got %+v, %v", stats, err)
	}
}

func TestCPUOutOfMemoryHasItsCause(t *testing.T) {
	huge := tensor.Ones(1).Expand(1<<21, 1<<21)
	if err := tensor.Try(func() { tensor.ToSlice[float32](huge) }); !errors.Is(err, tensor.ErrOutOfMemory) {
		t.Errorf("reading an expanded view gave %v", err)
	}
	if err := tensor.Try(func() { tensor.Zeros(1<<22, 1<<22) }); !errors.Is(err, tensor.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
}
