package quant

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// A worker is one core's share of a plan, with its working memory.
type worker struct {
	plan     *plan
	rounding rounding
	product  product

	rounded, paddedToken, scales []float32
	results, residual, bias      []float32
	unpacked, paddedStrip        []byte
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func (p *plan) newWorker() *worker {
	w := workers.Get().(*worker)
	w.plan = p
	w.product = product{
		groups: p.groups, group: p.group,
		unpacked: sized(&w.unpacked, stripRows*p.width()), offset: int32(-p.zero),
		scales: sized(&w.scales, p.groups*scalesPerGroup), hasMinimums: p.zero == 0,
		resultStride: p.Weight.Rows, aheadStep: 64 * p.rowBytes / p.width(),
	}
	if p.Weight.Encoding != prim.Int8Rows {
		w.product.scaleStep = 4 * scalesPerGroup
	}
	return w
}

// release lets go of the operands too.
func (w *worker) release() {
	w.plan, w.rounding, w.product = nil, rounding{}, product{}
	workers.Put(w)
}

// sized gives room a length of n, and undefined contents.
func sized[T any](room *[]T, n int) []T {
	*room = slices.Grow((*room)[:0], n)[:n]
	return *room
}

// padded returns data if it has n elements, and else a copy in room that is filled up with zeros.
func padded[T any](room *[]T, data []T, n int) []T {
	if len(data) >= n {
		return data[:n]
	}
	clear(sized(room, n)[len(data):])
	copy(*room, data)
	return *room
}

// roundTokens writes count tokens from first on to dst, one after the other.
func (w *worker) roundTokens(dst []float32, first, count int) {
	p := w.plan
	for i := range count {
		x, token := p.X[(first+i)*p.Weight.Cols:][:p.Weight.Cols], dst[i*p.words():][:p.words()]
		w.rounding = rounding{
			x: padded(&w.paddedToken, x, p.width()), groups: p.groups, group: p.group, limit: p.limit,
			integers: asBytes[int8](token), summaries: token[p.width()/4:],
		}
		p.round(&w.rounding)
	}
}

// tokensIn returns how many of a panel's tokens exist.
func (p *plan) tokensIn(panel int) int { return min(p.panelTokens, p.tokens-panel*p.panelTokens) }

// pack fills dst with the panels from first on.
func (w *worker) pack(dst []float32, first int) {
	p, words := w.plan, w.plan.words()
	rounded := sized(&w.rounded, p.panelTokens*words)
	for panel := first; len(dst) > 0; panel, dst = panel+1, dst[len(rounded):] {
		count := p.tokensIn(panel)
		w.roundTokens(rounded, panel*p.panelTokens, count)
		clear(rounded[count*words:])
		simd.Transpose(dst, p.panelTokens, rounded, words, p.panelTokens, words)
	}
}

// blocks returns the bytes of some strips, in a copy if a routine would read past the matrix.
func (w *worker) blocks(lo, hi int) []byte {
	p := w.plan
	stripBytes, overhang := stripRows*p.rowBytes, p.width()-p.Weight.Cols
	return padded(&w.paddedStrip, p.Weight.Data[lo*stripBytes:], (hi-lo)*stripBytes+overhang)
}

// biases returns those of n rows, with zeros for any that are missing.
func (w *worker) biases(first, n int) []float32 {
	return padded(&w.bias, w.plan.Bias[min(first, len(w.plan.Bias)):], n)
}

// multiply runs routine on one rounded token, or on a panel of them.
func (w *worker) multiply(routine func(*product), rounded []float32, tokens int) {
	integers := tokens * w.plan.width() / 4
	w.product.activations, w.product.summaries = asBytes[int8](rounded[:integers]), rounded[integers:]
	routine(&w.product)
}

// dotStrips multiplies strips by each of the rounded tokens. Memory is fastest when it is read in
// several long streams, so the rows of one pass lie far apart, and the next pass takes the row after
// each. That transposes the results, and the bias with them.
func (w *worker) dotStrips(lo, hi int, rounded []float32) {
	p := w.plan
	if inPlace := (len(p.Weight.Data) - p.width() + p.Weight.Cols) / (stripRows * p.rowBytes); lo < inPlace && inPlace < hi {
		w.dotStrips(lo, inPlace, rounded)
		lo = inPlace
	}
	first, rows := lo*stripRows, (hi-lo)*stripRows
	passes, product := rows/p.dotRows, &w.product
	product.weights, product.rows = w.blocks(lo, hi), rows
	product.stride, product.passStep = passes*p.rowBytes, p.rowBytes
	room := sized(&w.results, 3*rows)
	product.out, product.bias = room[:rows], room[rows:2*rows]
	if clear(product.bias); p.Bias != nil {
		simd.Transpose(product.bias, p.dotRows, w.biases(first, rows), passes, p.dotRows, passes)
	}
	for token := range p.tokens {
		w.multiply(p.dot, rounded[token*p.words():][:p.words()], 1)
		simd.Transpose(room[2*rows:], passes, product.out, p.dotRows, passes, p.dotRows)
		copy(p.Out[token*p.Weight.Rows:][first:p.Weight.Rows], room[2*rows:])
	}
}

// tileStrips multiplies strips by the packed panels, of which the first has the given number.
func (w *worker) tileStrips(lo, hi int, packed []float32, panel int) {
	w.product.out, w.product.rows = sized(&w.results, stripRows*w.plan.panelTokens), stripRows
	for strip := lo; strip < hi; strip++ {
		w.unpack(strip)
		w.tileStrip(strip, packed, panel)
	}
}

// unpack points the product at the integers, scales and bias of a strip.
func (w *worker) unpack(strip int) {
	p, product := w.plan, &w.product
	blocks := w.blocks(strip, strip+1)
	product.bias = w.biases(strip*stripRows, stripRows)
	product.ahead = address(blocks) + uintptr(len(blocks))
	product.weights, product.stride = blocks, p.rowBytes
	if p.unpack == nil {
		for row := range stripRows {
			product.scales[row] = rowScale(blocks[row*p.rowBytes:])
		}
		product.weights = blocks[rowHeader:]
	} else {
		product.passStep = p.dotRows * p.rowBytes
		p.unpack(product)
		product.weights, product.stride = product.unpacked, p.width()
	}
	product.passStep = p.tileRows * product.stride
}

func (w *worker) tileStrip(strip int, packed []float32, panel int) {
	p := w.plan
	rows := min(stripRows, p.Weight.Rows-strip*stripRows)
	for size := p.panelTokens * p.words(); len(packed) > 0; panel, packed = panel+1, packed[size:] {
		at, tokens := panel*p.panelTokens*p.Weight.Rows+strip*stripRows, p.tokensIn(panel)
		w.product.results, w.product.residual = address(p.Out[at:]), address(p.Out[at:])
		if p.Residual != nil {
			w.product.residual = address(p.Residual[at:])
		}
		w.multiply(p.tile, packed[:size], p.panelTokens)
		var residual []float32
		if p.Residual != nil {
			residual = sized(&w.residual, len(w.results))
			simd.Transpose(residual, p.panelTokens, p.Residual[at:], p.Weight.Rows, tokens, rows)
		}
		p.finish(w.results, residual)
		simd.Transpose(p.Out[at:], p.Weight.Rows, w.results, p.panelTokens, rows, tokens)
	}
}

func address[T any](s []T) uintptr { return uintptr(unsafe.Pointer(&s[0])) }
