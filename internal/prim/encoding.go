package prim

import "fmt"

// An Encoding says how the elements of a tensor lie in its memory.
type Encoding uint8

// The encodings. A block holds neighbours along the last dimension, and rows follow each other.
// Those that start with Q have the names and the bytes that GGUF files give them.
const (
	Dense    Encoding = iota // each element by itself, in the tensor's dtype
	Q8_0                     // 32 values of 8 bits and a scale
	Q4_0                     // 32 values of 4 bits and a scale
	Q4_1                     // 32 values of 4 bits, a scale and a minimum
	Q5_0                     // 32 values of 5 bits and a scale
	Q5_1                     // 32 values of 5 bits, a scale and a minimum
	Q4_K                     // 256 values of 4 bits, with a scale and a minimum for each 32
	Q5_K                     // 256 values of 5 bits, with a scale and a minimum for each 32
	Q6_K                     // 256 values of 6 bits, with a scale for each 16
	Int8Rows                 // for each row a float32 scale, then its int8 values plus 128
	F16                      // float16 values, whatever the tensor's dtype
	BF16                     // bfloat16 values, likewise

	EncodingCount
)

var encodings = [EncodingCount]struct {
	name                         string
	block, blockBytes, rowHeader int
	writable                     bool
}{
	Dense:    {name: "dense", block: 1},
	Q8_0:     {name: "q8_0", block: 32, blockBytes: 34, writable: true},
	Q4_0:     {name: "q4_0", block: 32, blockBytes: 18, writable: true},
	Q4_1:     {name: "q4_1", block: 32, blockBytes: 20},
	Q5_0:     {name: "q5_0", block: 32, blockBytes: 22},
	Q5_1:     {name: "q5_1", block: 32, blockBytes: 24},
	Q4_K:     {name: "q4_k", block: 256, blockBytes: 144},
	Q5_K:     {name: "q5_k", block: 256, blockBytes: 176},
	Q6_K:     {name: "q6_k", block: 256, blockBytes: 210},
	Int8Rows: {name: "int8", block: 1, blockBytes: 1, rowHeader: 4, writable: true},
	F16:      {name: "f16", block: 1, blockBytes: 2, writable: true},
	BF16:     {name: "bf16", block: 1, blockBytes: 2, writable: true},
}

// ParseEncoding is the inverse of String.
func ParseEncoding(name string) (e Encoding, ok bool) {
	for e := range EncodingCount {
		if e.String() == name {
			return e, true
		}
	}
	return Dense, false
}

func (e Encoding) String() string {
	if e >= EncodingCount {
		return fmt.Sprintf("Encoding(%d)", uint8(e))
	}
	return encodings[e].name
}

// Block returns the number of values that the length of a row must be a multiple of.
func (e Encoding) Block() int { return encodings[e].block }

// Writable reports whether floats can be quantized to e. The others are only read from files.
func (e Encoding) Writable() bool { return e < EncodingCount && encodings[e].writable }

// RowBytes returns the memory for a row of whole blocks. e is not Dense.
func (e Encoding) RowBytes(values int) int {
	return encodings[e].rowHeader + values/e.Block()*encodings[e].blockBytes
}

// Bytes returns the memory for a row-major tensor in e, and whether its rows are whole blocks.
func (e Encoding) Bytes(dtype DType, l *Layout) (bytes int, fits bool) {
	if e == Dense {
		return l.Numel * dtype.Size(), true
	}
	if len(l.Shape) == 0 {
		return 0, false
	}
	width := l.Shape[len(l.Shape)-1]
	if width == 0 || width%e.Block() != 0 {
		return 0, false
	}
	return l.Numel / width * e.RowBytes(width), true
}

// Blocks is a kernel's operand in an encoding: a contiguous Uint8 matrix [rows, bytes].
type Blocks struct {
	View
	Encoding Encoding
}

// Floats returns b as a matrix of 16-bit floats, if its encoding is one of those.
func (b Blocks) Floats() (v View, ok bool) {
	dtype := Float16
	switch b.Encoding {
	case F16:
	case BF16:
		dtype = BFloat16
	default:
		return View{}, false
	}
	rows, width := b.Shape[0], b.Shape[1]/2
	return View{LayoutOf([]int{rows, width}, []int{width, 1}, b.Offset/2), b.Memory, dtype}, true
}

// A BlockDecoder is a back end that can read the encodings that hold integers.
type BlockDecoder interface {
	// Decode writes the values of src to the contiguous Float32 dst [rows, values].
	Decode(dst View, src Blocks)
}

// A BlockEncoder is a back end that can quantize.
type BlockEncoder interface {
	// Encode rounds the floats src [rows, values] to a writable encoding. It fails for a value
	// that is not finite, or too large for the encoding's scales.
	Encode(dst Blocks, src View) error
}

// A BlockMultiplier is a back end that multiplies by encoded weights without decoding them.
type BlockMultiplier interface {
	// MultipliesBlocks reports whether LinearBlocks takes an encoding, for an x of so many rows.
	MultipliesBlocks(encoding Encoding, rows int) bool
	// LinearBlocks computes x·weightᵀ + bias for x [..., in] into dst [..., out]. Beside integers,
	// x is rounded to about 8 bits. The bias is optional. All but the weight are contiguous Float32.
	LinearBlocks(dst, x View, weight Blocks, bias View)
}
