package prim

// ListKernels work on any number of tensors at once, for a device on which a call costs more
// than a small tensor does. The elements of each operand lie without gaps, in the same order as
// those of the operands that go with it. Dtypes may differ from one tensor to the next.
type ListKernels interface {
	StepAll(steps []Step)
	// SumSquaresOfAll sets the contiguous sums[i] to the sum of the squares of all[i]. They are
	// all computed in the dtype of sums.
	SumSquaresOfAll(sums View, all []View)
	ScaleAll(all []View, factor float64)
	// ClampAll brings all elements within [-limit, limit].
	ClampAll(all []View, limit float64)
	// CopyAll copies src[i] to dst[i]. The two are computed in one dtype.
	CopyAll(dst, src []View)
}

// A PrecisionMixer is a back end that converts between Float32 and 16 bits on the way, where a
// conversion would be another launch. With 16-bit sources, the dst of MatMul without a bias and
// of Reduce may be Float32. So may dst and either source of Add, Sub, Mul and Div.
type PrecisionMixer interface{ MixesPrecisions() }
