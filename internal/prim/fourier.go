package prim

// A Transform is the discrete Fourier transform along Dim,
//
//	dst[k] = Scale · Σ src[j] · e^(Sign·2πi·jk/n)
//
// Its operands are complex, or one is real. That one has an even n and a stride of 1 along Dim,
// and the other has the first n/2+1 frequencies. Sign is -1 for a real src and 1 for a real dst.
// Complex operands may be one and the same.
type Transform struct {
	Dim         int
	Sign, Scale float64
}

// FourierKernels are the CPU's. Package fft brings tensors from other devices there.
type FourierKernels interface {
	Fourier(dst, src View, transform Transform)
}
