package tensor

import "github.com/strut/strut/internal/prim"

// MaxPoolOptions are the settings of a max pool. Each slice holds one value for all spatial
// dimensions or one for each; left out, it has PyTorch's default.
type MaxPoolOptions struct {
	Stride   []int // the window's size by default
	Padding  []int // on each side, at most half the window; it never wins
	Dilation []int // the distance between taps, 1 by default
	CeilMode bool  // keeps a last window that reaches past the end
}

// AvgPoolOptions are the settings of an average pool, read as those of [MaxPoolOptions] are.
type AvgPoolOptions struct {
	Stride, Padding []int
	CeilMode        bool
	// ExcludePadding leaves the padding's zeros out of the count: PyTorch's
	// count_include_pad=False.
	ExcludePadding bool
	// Divisor takes the place of the count, unless it is 0.
	Divisor int
}

// MaxPool1d is MaxPool2d for t [batch, channels, length] or [channels, length].
func (t *Tensor) MaxPool1d(size []int, options MaxPoolOptions) *Tensor {
	return t.slidingMaxPool(1, size, options)
}

// MaxPool2d returns the largest value in each window of t [batch, channels, height, width] or
// [channels, height, width]. The size has one value or two. NaN wins, and of equal values the
// first gets the gradient.
func (t *Tensor) MaxPool2d(size []int, options MaxPoolOptions) *Tensor {
	return t.slidingMaxPool(2, size, options)
}

// MaxPool3d is MaxPool2d with a depth before the height.
func (t *Tensor) MaxPool3d(size []int, options MaxPoolOptions) *Tensor {
	return t.slidingMaxPool(3, size, options)
}

// MaxPoolWithIndices is a max pool over as many spatial dimensions as size has values. It also
// returns where each value lies in its channel, counted in row-major order, for spatial.MaxUnpool.
func (t *Tensor) MaxPoolWithIndices(size []int, options MaxPoolOptions) (values, indices *Tensor) {
	return t.poolWithIndices(tapsOf(t.poolSlides(t.dimsOf(size), size, options)))
}

// AvgPool1d is AvgPool2d for t [batch, channels, length] or [channels, length].
func (t *Tensor) AvgPool1d(size []int, options AvgPoolOptions) *Tensor {
	return t.avgPool(1, size, options)
}

// AvgPool2d returns the mean of each window of t [batch, channels, height, width] or
// [channels, height, width]. The size has one value or two.
func (t *Tensor) AvgPool2d(size []int, options AvgPoolOptions) *Tensor {
	return t.avgPool(2, size, options)
}

// AvgPool3d is AvgPool2d with a depth before the height.
func (t *Tensor) AvgPool3d(size []int, options AvgPoolOptions) *Tensor {
	return t.avgPool(3, size, options)
}

func (t *Tensor) dimsOf(size []int) int {
	if len(size) < 1 || len(size) > 3 {
		t.failf("the size %v needs a value for each of one to three spatial dimensions", size)
	}
	return len(size)
}

// poolSlides checks t and a pool's settings, and returns a slide for each spatial dimension.
func (t *Tensor) poolSlides(dims int, size []int, o MaxPoolOptions) []slide {
	t.needFloat()
	t.needSpatial(dims)
	if len(size) == 0 {
		t.failf("needs the size of the window")
	}
	if len(o.Stride) == 0 {
		o.Stride = size
	}
	sizes := t.perDimension("window size", size, dims, 1, 0)
	strides := t.perDimension("stride", o.Stride, dims, 1, 0)
	paddings := t.perDimension("padding", o.Padding, dims, 0, 0)
	dilations := t.perDimension("dilation", o.Dilation, dims, 1, 1)
	slides := make([]slide, dims)
	for d, length := range t.spatial(dims) {
		s := slide{
			length: length, size: sizes[d], stride: strides[d], padding: paddings[d],
			dilation: dilations[d],
		}
		if s.padding > s.size/2 {
			t.failf("the padding %v is more than half of the window %v", o.Padding, size)
		}
		s = t.counted(s, bit(o.CeilMode)*(s.stride-1))
		if o.CeilMode && (s.count-1)*s.stride-s.padding >= length { // it would start in the padding
			s.count--
		}
		slides[d] = s
	}
	return slides
}

func tapsOf(slides []slide) []*prim.Taps {
	axes := make([]*prim.Taps, len(slides))
	for d, s := range slides {
		axes[d] = s.taps()
	}
	return axes
}

func (t *Tensor) avgPool(dims int, size []int, o AvgPoolOptions) *Tensor {
	slides := t.poolSlides(dims, size,
		MaxPoolOptions{Stride: o.Stride, Padding: o.Padding, CeilMode: o.CeilMode})
	axes := tapsOf(slides)
	for d, s := range slides {
		taps := axes[d]
		taps.Scales = make([]float64, s.count)
		for i := range s.count {
			divisor := min(s.size, s.length+2*s.padding-i*s.stride)
			switch {
			case o.Divisor != 0 && d == 0:
				divisor = o.Divisor
			case o.Divisor != 0:
				divisor = 1
			case o.ExcludePadding:
				divisor = taps.End[i] - taps.First[i]
			}
			taps.Scales[i] = 1 / float64(divisor)
		}
	}
	return t.onBatch(dims, func(x *Tensor) *Tensor {
		return x.onSpatial(axes, (*Tensor).sumOfTaps).pooled("AvgPool", x, slides, o)
	})
}

func (t *Tensor) slidingMaxPool(dims int, size []int, o MaxPoolOptions) *Tensor {
	slides := t.poolSlides(dims, size, o)
	return t.maxPool(slides).pooled("MaxPool", t, slides, AvgPoolOptions{CeilMode: o.CeilMode})
}

func (t *Tensor) poolWithIndices(axes []*prim.Taps) (values, indices *Tensor) {
	var at *Tensor
	pooled := func(pool func(*Tensor, tapGrid) *Tensor) *Tensor {
		return t.onBatch(len(axes), func(x *Tensor) *Tensor { return x.onSpatial(axes, pool) })
	}
	values = pooled(func(x *Tensor, g tapGrid) (largest *Tensor) {
		largest, at = x.largestOfTaps(g)
		return largest
	})
	return values, pooled(func(*Tensor, tapGrid) *Tensor { return at })
}

func (t *Tensor) poolWithoutIndices(axes []*prim.Taps) *Tensor {
	return t.onBatch(len(axes), func(x *Tensor) *Tensor {
		return x.onSpatial(axes, (*Tensor).maxOfTaps)
	})
}

func (t *Tensor) maxPool(slides []slide) *Tensor {
	kernel, ok := t.backend().(prim.MaxPoolKernels)
	// That kernel wants the channels last. Only a derivative or an image repays moving them there.
	repays := len(slides) == 2 || records(t)
	if !ok || !repays || t.DType() == Float64 || t.Numel() == 0 {
		return t.poolWithoutIndices(tapsOf(slides))
	}
	return t.onBatch(len(slides), func(x *Tensor) *Tensor {
		return x.wide().maxPoolAsImages(kernel, slides).To(t.DType())
	})
}

// maxPoolAsImages pools a sequence as an image of one row, and a volume first plane by plane and
// then along its depth.
func (t *Tensor) maxPoolAsImages(kernel prim.MaxPoolKernels, slides []slide) *Tensor {
	switch len(slides) {
	case 1:
		return t.Unsqueeze(2).fusedMaxPool(kernel, still(1), slides[0]).Squeeze(2)
	case 2:
		return t.fusedMaxPool(kernel, slides[0], slides[1])
	}
	depth, rows, columns := slides[0], slides[1], slides[2]
	planes := t.MoveDim(1, -1).Flatten(0, 1).MoveDim(-1, 1).fusedMaxPool(kernel, rows, columns)
	stacks := planes.Unflatten(0, -1, depth.length).Transpose(1, 2).Flatten(3, 4)
	return stacks.fusedMaxPool(kernel, depth, still(stacks.Size(3))).Unflatten(3, rows.count, -1)
}

func (t *Tensor) fusedMaxPool(kernel prim.MaxPoolKernels, rows, columns slide) *Tensor {
	w := windowOf(rows, columns)
	y := imageResult([]int{t.Size(0), t.Size(1), rows.count, columns.count}, t)
	kernel.MaxPool(y.operand(), t.operand(), w)
	fusion{
		inputs: []*Tensor{t},
		gradients: func(grads, saved []*Tensor, _ []bool) []*Tensor {
			dx := imageResult(saved[0].shape(), grads[0])
			kernel.MaxPoolGrad(dx.operand(), grads[0].operand(), saved[0].operand(), w)
			return []*Tensor{dx}
		},
		composition: func(in []*Tensor) []*Tensor {
			values, _ := in[0].poolWithIndices([]*prim.Taps{rows.taps(), columns.taps()})
			return []*Tensor{values}
		},
	}.finish("MaxPool2d", windowAttributes(&w, ints("output_size", rows.count, columns.count)), y)
	return y
}
