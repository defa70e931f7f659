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

// A strip's scales are [group][2][row]: for each group the scales, and then any minimums.
const scalesPerGroup = 2 * stripRows

// routines are the inner loops of one instruction set. Each has a twin in this file.
type routines struct {
	name  string
	round func(*rounding)
	// narrow says that products with Int8Rows add pairs in 16 bits, which 255 × 127 would overflow.
	narrow bool
	of     [prim.EncodingCount]encodingRoutines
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

// A product is out = bias + weights·activations for one strip. A panel is what a rounding gives
// for each of its tokens, as a matrix of 32-bit words with a column for each token.
type product struct {
	out  []float32 // [row] or [row][token]
	bias []float32 // [row]

	weights     []byte
	stride      int // from one row of weights to the next
	unpacked    []byte
	offset      int32 // is added to each unpacked integer
	scales      []float32
	scaleStep   int // in bytes from one group to the next: 0 if all have the same
	hasMinimums bool

	activations   []int8
	summaries     []float32
	groups, group int

	// The bytes from ahead on are prefetched. A tile takes aheadStep of them for each 64 weights.
	ahead     uintptr
	aheadStep int
}

var plainGo = func() *routines {
	r := &routines{name: "go", round: roundGo}
	tile := func(p *product) { multiplyGo(p, panelTokens) }
	r.of[prim.Int8Rows] = encodingRoutines{dot: func(p *product) { multiplyGo(p, 1) }, tile: tile}
	for encoding := range prim.EncodingCount {
		if formats[encoding].unpack == nil {
			continue
		}
		dot := func(p *product) {
			unpackGo(p, encoding)
			unpacked := *p
			unpacked.weights, unpacked.stride = p.unpacked, p.groups*p.group
			multiplyGo(&unpacked, 1)
		}
		r.of[encoding] = encodingRoutines{dot, func(p *product) { unpackGo(p, encoding) }, tile}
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

func unpackGo(p *product, encoding prim.Encoding) {
	f, size := formats[encoding], encoding.Block()
	bytes, groups := encoding.RowBytes(size), size/f.group
	var scales, minimums [16]float32
	for row := range stripRows {
		for b := range p.groups / groups {
			integers := p.unpacked[row*p.groups*p.group+b*size:]
			f.unpack(integers, scales[:], minimums[:], p.weights[row*p.stride+b*bytes:])
			for g := range groups {
				at := (b*groups+g)*scalesPerGroup + row
				if p.scales[at] = scales[g]; p.hasMinimums {
					p.scales[at+stripRows] = minimums[g]
				}
			}
		}
	}
}

func multiplyGo(p *product, tokens int) {
	summary := func(g, token int) (scale float32, sum int32) {
		words := p.summaries[2*g*tokens+token:]
		return words[0], int32(math.Float32bits(words[tokens]))
	}
	for i := range stripRows * tokens {
		row, token := i/tokens, i%tokens
		total, minimumTotal := p.bias[row], float32(0)
		for g := range p.groups {
			scale, sum := summary(g, token)
			scales := p.scales[g*p.scaleStep/4+row:]
			if p.hasMinimums {
				minimumTotal += scales[stripRows] * (scale * float32(sum))
			}
			sum *= p.offset
			weights := p.weights[row*p.stride+g*p.group:][:p.group]
			for k := 0; k < len(weights); k += 4 {
				w, a := weights[k:k+4], p.activations[(g*p.group+k)*tokens+4*token:][:4]
				sum += int32(w[0])*int32(a[0]) + int32(w[1])*int32(a[1]) +
					int32(w[2])*int32(a[2]) + int32(w[3])*int32(a[3])
			}
			total += scales[0] * scale * float32(sum)
		}
		p.out[i] = total + minimumTotal
	}
}
