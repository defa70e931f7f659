package kit

import "slices"

// The settings behind the options of package nnlayers that convolutions and pools share.
var (
	Kernel   = NewSetting[[]int]("Kernel")
	Stride   = NewSetting[[]int]("Stride")
	Padding  = NewSetting[[]int]("Padding")
	Dilation = NewSetting[[]int]("Dilation")
)

// SpatialOption returns the option for a setting that has one value for all spatial dimensions,
// or one for each. It fails if there is no value, or one below least.
func SpatialOption(setting Setting[[]int], values []int, least int) Option {
	Need(len(values) > 0 && slices.Min(values) >= least, setting.name,
		"needs values of at least %d, not %v", least, values)
	return setting.Option(slices.Clone(values))
}

// NeedSpatial fails unless each list has at most one value, or one for each spatial dimension.
func NeedSpatial(constructor string, dims int, lists ...[]int) {
	for _, values := range lists {
		Need(len(values) <= 1 || len(values) == dims, constructor,
			"%v needs one value, or one for each of %d spatial dimensions", values, dims)
	}
}

// A Window says how a convolution or a pool slides over its input.
type Window struct {
	Kernel, Stride, Padding, Dilation []int
}

// Accept accepts Stride and Padding, and for more than one spatial dimension Kernel.
func (w *Window) Accept(dims int) Accepted {
	accepted := slices.Concat(Stride.Into(&w.Stride), Padding.Into(&w.Padding))
	if dims == 1 {
		return accepted
	}
	return slices.Concat(Kernel.Into(&w.Kernel), accepted)
}

// Sizes checks w against the number of spatial dimensions, and returns its size along each:
// that of Kernel, or else size.
func (w *Window) Sizes(constructor string, size, dims int) []int {
	NeedPositive(constructor, size)
	NeedSpatial(constructor, dims, w.Stride, w.Padding, w.Dilation)
	if w.Kernel == nil {
		return slices.Repeat([]int{size}, dims)
	}
	Need(w.Kernel[0] == size, constructor,
		"the size %d is not the height of Kernel%v", size, w.Kernel)
	return w.Kernel
}
