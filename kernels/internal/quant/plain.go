package quant

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// plainGo has the twins of the assembly routines. A pass of theirs takes one row.
var plainGo = func() *routines {
	r := &routines{name: "go", round: roundGo, dotRows: 1, tileRows: 1, wideTile: tileGo}
	r.of[prim.Int8Rows] = encodingRoutines{dot: dotInt8RowsGo, tile: tileGo}
	for encoding := range prim.EncodingCount {
		if formats[encoding].unpack != nil {
			r.of[encoding] = encodingRoutines{
				dot:    func(p *product) { dotGo(p, encoding) },
				unpack: func(p *product) { unpackGo(p, encoding) }, tile: tileGo,
			}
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

func unpackGo(p *product, encoding prim.Encoding) {
	for row := range p.rows {
		p.unpackRow(p.unpacked[row*p.groups*p.group:], p.scales[row:], row, encoding)
	}
}

func dotGo(p *product, encoding prim.Encoding) {
	for row := range p.rows {
		p.unpackRow(p.unpacked, p.scales, row, encoding)
		p.out[row] = p.multiplyRow(p.bias[row], p.unpacked, p.scales, 0, 1)
	}
}

func dotInt8RowsGo(p *product) {
	for row := range p.rows {
		weights := p.weights[row*p.passStep:]
		p.scales[0] = rowScale(weights)
		p.out[row] = p.multiplyRow(p.bias[row], weights[rowHeader:], p.scales, 0, 1)
	}
}

func tileGo(p *product) {
	tokens := len(p.out) / p.rows
	for i := range p.out {
		row, token := i/tokens, i%tokens
		p.out[i] = p.multiplyRow(p.bias[row], p.weights[row*p.passStep:], p.scales[row:], token, tokens)
	}
}

func (p *product) unpackRow(integers []byte, scales []float32, row int, encoding prim.Encoding) {
	f, size := formats[encoding], encoding.Block()
	bytes, groups := encoding.RowBytes(size), size/f.group
	for b := range p.groups / groups {
		block := p.weights[row*p.passStep+b*bytes:]
		f.unpack(integers[b*size:], p.block.scales[:], p.block.minimums[:], block)
		for g := range groups {
			at := (b*groups + g) * scalesPerGroup
			if scales[at] = p.block.scales[g]; p.hasMinimums {
				scales[at+stripRows] = p.block.minimums[g]
			}
		}
	}
}

// multiplyRow returns the result for one row of integers, and one of so many tokens.
func (p *product) multiplyRow(
	bias float32, integers []byte, scales []float32, token, tokens int,
) float32 {
	total, minimumTotal := bias, float32(0)
	for g := range p.groups {
		summary, scales := p.summaries[2*g*tokens+token:], scales[g*p.scaleStep/4:]
		scale, sum := summary[0], int32(math.Float32bits(summary[tokens]))
		if p.hasMinimums {
			minimumTotal += scales[stripRows] * (scale * float32(sum))
		}
		sum *= p.offset
		for k := g * p.group; k < (g+1)*p.group; k += 4 {
			w, a := integers[k:k+4], p.activations[k*tokens+4*token:][:4]
			sum += int32(w[0])*int32(a[0]) + int32(w[1])*int32(a[1]) +
				int32(w[2])*int32(a[2]) + int32(w[3])*int32(a[3])
		}
		total += scales[0] * scale * float32(sum)
	}
	return total + minimumTotal
}
