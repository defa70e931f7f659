//go:build !cuda

package kernels_cuda_test

import (
	"strings"
	"testing"

	"github.com/strut/strut/kernels_cuda"
)

func TestOpenSaysHowToBuild(t *testing.T) {
	if _, err := kernels_cuda.Open(0); err == nil || !strings.Contains(err.Error(), "-tags cuda") {
		t.Errorf("got %v", err)
	}
}
