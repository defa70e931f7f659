package vision

import (
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// Filters are the weights of a convolution, without gaps: [Out, In, Taps], or
// channels-last [Out, Taps, In].
type Filters struct {
	Data                []float32
	Out, In, Taps       int
	InStride, TapStride int
	// Packed says that Data is from Pack instead, which only Conv takes.
	Packed bool
}

func (f Filters) size() int { return f.In * f.Taps }

func (f Filters) group(index, groups int) Filters {
	f.Out /= groups
	f.Data = f.Data[index*f.Out*f.size():][:f.Out*f.size()]
	return f
}

// A span is n channels from first on.
type span struct{ first, n int }

// spanAt returns the channels of one of the parts, of a given size, that total
// channels are cut into.
func spanAt(index, size, total int) span { return span{index * size, min(size, total-index*size)} }

func (f Filters) from(out, in int) []float32 { return f.Data[out*f.size()+in*f.InStride:] }

// read sets stage [in, Taps, width] to a block of the filters, with the output channels last.
func (f Filters) read(stage []float32, width int, out, in span) {
	block := f.from(out.first, in.first)
	if f.TapStride == 1 {
		simd.Transpose(stage, width, block, f.size(), out.n, in.n*f.Taps)
		return
	}
	for tap := range f.Taps {
		simd.Transpose(stage[tap*width:], f.Taps*width,
			block[tap*f.TapStride:], f.size(), out.n, in.n)
	}
}

// write is the inverse of read.
func (f Filters) write(stage []float32, width int, out, in span) {
	block := f.from(out.first, in.first)
	if f.TapStride == 1 {
		simd.Transpose(block, f.size(), stage, width, in.n*f.Taps, out.n)
		return
	}
	for tap := range f.Taps {
		simd.Transpose(block[tap*f.TapStride:], f.size(),
			stage[tap*width:], f.Taps*width, in.n, out.n)
	}
}

// readAcross sets stage [out, Taps, width] to a block of the filters, with the input channels last.
func (f Filters) readAcross(stage []float32, width int, out, in span) {
	for o := range out.n {
		to, filter := stage[o*f.Taps*width:], f.from(out.first+o, in.first)
		if f.TapStride == 1 {
			simd.Transpose(to, width, filter, f.Taps, in.n, f.Taps)
			continue
		}
		for tap := range f.Taps {
			copy(to[tap*width:][:in.n], filter[tap*f.TapStride:])
		}
	}
}

func (f Filters) isChannelsLast() bool { return f.InStride == 1 }

// setRows sets f to rows [Out, Taps, In].
func (f Filters) setRows(rows []float32) {
	if f.isChannelsLast() {
		copy(f.Data, rows)
	} else {
		transposeEach(f.Data, rows[:len(f.Data)], f.Taps, f.In)
	}
}

// transposeEach transposes each of the matrices that src consists of.
func transposeEach(dst, src []float32, rows, columns int) {
	size := rows * columns
	parallel.For(len(src)/size, grain/size, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			simd.Transpose(dst[i*size:], rows, src[i*size:], columns, rows, columns)
		}
	})
}

// addParts adds to total each of the equally long parts, in order.
func addParts(total, parts []float32) {
	if len(parts) == 0 {
		return
	}
	parallel.For(len(total), grain*len(total)/len(parts)+1024, func(lo, hi int) {
		for at := 0; at < len(parts); at += len(total) {
			simd.Add(total[lo:hi], total[lo:hi], parts[at+lo:])
		}
	})
}
