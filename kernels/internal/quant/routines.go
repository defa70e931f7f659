package quant

import "github.com/strut/strut/internal/prim"

//go:generate go run ./gen

// A tile is the product of a strip of the weight's rows and a panel of tokens.
const (
	stripRows   = 16
	panelTokens = 16
)

// A strip's scales are [group][2][row]: for each group the scales, and then any minimums.
const scalesPerGroup = 2 * stripRows

// routines are the inner loops of one instruction set. Their twins are in plain.go.
type routines struct {
	name  string
	round func(*rounding)
	// narrow says that products with Int8Rows add pairs in 16 bits, which 255 × 127 would overflow.
	narrow bool
	// The rows that one pass takes in dot and unpack, and in tile.
	dotRows, tileRows int
	// wideTile, if there is one, is tile for twice as many tokens and any encoding.
	wideTile func(*product)
	of       [prim.EncodingCount]encodingRoutines
}

type encodingRoutines struct {
	// dot multiplies weights that are still in their blocks by one token. It may use scales as
	// working memory.
	dot func(*product)
	// unpack turns the weights into unpacked and scales. It is nil for Int8Rows.
	unpack func(*product)
	// tile multiplies unpacked weights by a panel.
	tile func(*product)
}

// A rounding turns one token's activations into integers, by groups.
type rounding struct {
	x        []float32
	integers []int8
	// summaries has two words for each group: its scale, and the int32 sum of its integers.
	summaries     []float32
	groups, group int     // a group has a multiple of 16 values
	limit         float32 // what the largest magnitude in a group becomes
}

// A product is out = bias + weights·activations for some rows. A panel is what a rounding gives
// for each of its tokens, as a matrix of 32-bit words with a column for each token.
type product struct {
	out  []float32 // [row] or [row][token]
	bias []float32 // [row]

	// A routine takes a few rows at a time, which are stride apart, and then goes on by passStep.
	weights                []byte
	rows, stride, passStep int

	unpacked    []byte
	offset      int32 // is added to each unpacked integer
	scales      []float32
	scaleStep   int // in bytes from one group to the next: 0 if all have the same
	hasMinimums bool

	activations   []int8
	summaries     []float32
	groups, group int

	// A tile prefetches the bytes from ahead on, aheadStep of them for each 64 weights.
	ahead     uintptr
	aheadStep int
	// It may also prefetch where each token's results will go, and the residual that they will meet.
	results, residual uintptr
	resultStride      int // in float32s

	block struct{ scales, minimums [16]float32 } // working memory of the Go routines
}
