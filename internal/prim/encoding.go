package prim

// An Encoding says how the elements of a tensor lie in its memory.
type Encoding uint8

// The encodings. A block holds neighbours along the last dimension, as in GGUF files.
const (
	Dense Encoding = iota // each element by itself, in the tensor's dtype
	Q8_0                  // GGUF's name: a float16 scale, then 32 int8
	Q4_0                  // GGUF's name: a float16 scale, then 32 times 4 bits
)

var encodings = [...]struct {
	name                      string
	blockElements, blockBytes int
}{
	Dense: {name: "dense"},
	Q8_0:  {"q8_0", 32, 34},
	Q4_0:  {"q4_0", 32, 18},
}

func (e Encoding) String() string { return encodings[e].name }

// Bytes returns the memory for a row-major tensor in e, and whether its rows are whole blocks.
func (e Encoding) Bytes(dtype DType, l *Layout) (bytes int, fits bool) {
	if e == Dense {
		return l.Numel * dtype.Size(), true
	}
	block := encodings[e]
	fits = len(l.Shape) > 0 && l.Shape[len(l.Shape)-1]%block.blockElements == 0
	return l.Numel / block.blockElements * block.blockBytes, fits
}
