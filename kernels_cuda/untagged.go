//go:build !cuda

package kernels_cuda

import (
	"errors"

	"github.com/strut/strut/kernels"
)

// Open returns the back end of the GPU with the given index. In a build without
// the tag cuda, it always fails.
func Open(int) (kernels.Backend, error) {
	return nil, errors.New(`this program was built without CUDA: build it with "-tags cuda", ` +
		`as "make build-cuda" does (see docs/cuda.md)`)
}

// Count returns the number of GPUs that this process sees: none, without the build tag.
func Count() int { return 0 }
