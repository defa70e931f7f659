//go:build !cuda

package kernels_cuda

import (
	"errors"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

var errUntagged = errors.New(`this program was built without CUDA: build it with "-tags cuda", ` +
	`as "make build-cuda" does (see docs/cuda.md)`)

// Open returns the back end of the GPU with the given index. In a build without
// the tag cuda, it always fails.
func Open(int) (kernels.Backend, error) { return nil, errUntagged }

// Count returns the number of GPUs that this process sees: none, without the build tag.
func Count() int { return 0 }

// Describe lists the driver, the GPUs and the libraries. In a build without the tag cuda, it says
// how to get one with it.
func Describe(int) []prim.Fact { return []prim.Fact{{Name: "CUDA", Value: errUntagged.Error()}} }
