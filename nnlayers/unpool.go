package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

// MaxUnpool puts the results of Tensor.MaxPoolWithIndices back where they came from, among zeros.
type MaxUnpool struct {
	module.Base
	window kit.Window
}

// NewMaxUnpool2d returns the reverse of a max pool of the same size and options.
// Options: [Kernel], [Stride], [Padding].
func NewMaxUnpool2d(size int, options ...Option) *MaxUnpool {
	return newMaxUnpool("NewMaxUnpool2d", size, 2, options)
}

// NewMaxUnpool1d is [NewMaxUnpool2d] for sequences.
func NewMaxUnpool1d(size int, options ...Option) *MaxUnpool {
	return newMaxUnpool("NewMaxUnpool1d", size, 1, options)
}

// NewMaxUnpool3d is [NewMaxUnpool2d] for volumes.
func NewMaxUnpool3d(size int, options ...Option) *MaxUnpool {
	return newMaxUnpool("NewMaxUnpool3d", size, 3, options)
}

func newMaxUnpool(constructor string, size, dims int, options []Option) *MaxUnpool {
	u := &MaxUnpool{}
	readWindow(&u.window, constructor, size, dims, options)
	if u.window.Stride == nil {
		u.window.Stride = u.window.Kernel
	}
	if u.window.Padding == nil {
		u.window.Padding = []int{0}
	}
	return module.Register(u)
}

// Forward returns zeros with the values at their indices. Give it the spatial size of the pool's
// input. Without one it takes the smallest, which is wrong if the pool left pixels over.
func (u *MaxUnpool) Forward(values, indices *tensor.Tensor, size ...int) *tensor.Tensor {
	values = u.Received(values)
	w, dims := u.window, len(u.window.Kernel)
	if values.Rank() <= dims || len(size) != 0 && len(size) != dims {
		kit.Fail("MaxUnpool", values, "needs values, and any size, with %d spatial dimensions",
			dims)
	}
	if len(size) == 0 {
		for d, kernel := range w.Kernel {
			stride, padding := w.Stride[d%len(w.Stride)], w.Padding[d%len(w.Padding)]
			size = append(size, (values.Size(d-dims)-1)*stride+kernel-2*padding)
		}
	}
	return u.Observed(spatial.MaxUnpool(values, indices, size...))
}
