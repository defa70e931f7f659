package quant

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

//go:generate go run ./gen

// A product takes a strip of the weight's rows, and either one token or a panel of them.
const (
	stripRows   = 16
	panelTokens = 16
)

// routines are the inner loops of one instruction set. Each has a twin in this file.
type routines struct {
	name   string
	round  func(*rounding)
	unpack [prim.EncodingCount]func(*unpacking)
	// dot multiplies unpacked weights by one token, and tile by a panel.
	dot, tile func(*product)
	// dotBlocks is dot for weights that are still in their blocks. It is nil for most encodings.
	dotBlocks [prim.EncodingCount]func(*product)

	// narrow says that dot and tile add two products in 16 bits, which 255 × 127 would overflow.
	narrow bool
	// tileFor holds any better tile for the integers of an encoding.
	tileFor [prim.EncodingCount]func(*product)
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

// An unpacking turns blocks into integers, with a scale and any minimum for each group.
type unpacking struct {
	source           []byte
	integers         []byte
	scales, minimums []float32
}

// A product is out = bias + weights·activations for one strip. A panel is what a rounding gives
// for each of its tokens, as a matrix of 32-bit words with a column for each token.
type product struct {
	out  []float32 // [row] or [row][token]
	bias []float32 // [row]

	weights   []byte
	stride    int       // from one row of weights to the next
	offset    int32     // is added to each weight's integer
	scales    []float32 // [group][row]
	scaleStep int       // in bytes from one group to the next: 0 if all have the same
	minimums  []float32 // [group][row], or empty

	activations   []int8
	summaries     []float32
	groups, group int

	// The bytes from ahead on are prefetched, aheadStep of them for each 64 weights.
	ahead     uintptr
	aheadStep int
}

var plainGo = func() *routines {
	r := &routines{
		name: "go", round: roundGo,
		dot:  func(p *product) { multiplyGo(p, 1) },
		tile: func(p *product) { multiplyGo(p, panelTokens) },
	}
	for encoding := range prim.EncodingCount {
		if formats[encoding].unpack != nil {
			r.unpack[encoding] = func(u *unpacking) { unpackGo(u, encoding) }
		}
	}
	return r
}()

func roundGo(r *rounding) {
	const leastPeak = 0x1p-120 // by which the limit can still be divided
	for g := range r.groups {
		x, integers := r.x[g*r.group:][:r.group], r.integers[g*r.group:][:r.group]
		peak, sum := abs(extreme(x)), int32(0)
		factor := r.limit / max(peak, leastPeak)
		for i, value := range x {
			integers[i] = int8(math.RoundToEven(float64(value * factor)))
			sum += int32(integers[i])
		}
		r.summaries[2*g], r.summaries[2*g+1] = peak/r.limit, math.Float32frombits(uint32(sum))
		if !isFinite(peak) {
			r.summaries[2*g] = float32(math.NaN())
		}
	}
}

func unpackGo(u *unpacking, encoding prim.Encoding) {
	f, size := formats[encoding], encoding.Block()
	bytes, groups := encoding.RowBytes(size), size/f.group
	for b := range len(u.source) / bytes {
		f.unpack(u.integers[b*size:], u.scales[b*groups:], u.minimums[b*groups:], u.source[b*bytes:])
	}
}

func multiplyGo(p *product, tokens int) {
	summary := func(g, token int) (scale float32, sum int32) {
		words := p.summaries[2*g*tokens+token:]
		return words[0], int32(math.Float32bits(words[tokens]))
	}
	for i := range stripRows * tokens {
		row, token := i/tokens, i%tokens
		total := p.bias[row]
		for g := range len(p.minimums) / stripRows {
			scale, sum := summary(g, token)
			total += p.minimums[g*stripRows+row] * (scale * float32(sum))
		}
		for g := range p.groups {
			scale, sum := summary(g, token)
			sum *= p.offset
			weights := p.weights[row*p.stride+g*p.group:][:p.group]
			for k := 0; k < len(weights); k += 4 {
				w, a := weights[k:k+4], p.activations[(g*p.group+k)*tokens+4*token:][:4]
				sum += int32(w[0])*int32(a[0]) + int32(w[1])*int32(a[1]) +
					int32(w[2])*int32(a[2]) + int32(w[3])*int32(a[3])
			}
			total += p.scales[g*p.scaleStep/4+row] * scale * float32(sum)
		}
		p.out[i] = total
	}
}
