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
	results, residual [stripRows * panelTokens]float32
	bias              [stripRows]float32

	plan     *plan
	rounding rounding
	product  product

	rounded, paddedToken, scales []float32
	unpacked, paddedStrip        []byte
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func (p *plan) newWorker() *worker {
	w := workers.Get().(*worker)
	w.plan, w.bias = p, [stripRows]float32{}
	w.product = product{
		out: w.results[:], bias: w.bias[:], groups: p.groups, group: p.group,
		unpacked: sized(&w.unpacked, stripRows*p.width()), offset: int32(-p.zero),
		scales: sized(&w.scales, p.groups*scalesPerGroup), hasMinimums: p.zero == 0,
		aheadStep: 64 * p.rowBytes / p.width(),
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
func (p *plan) tokensIn(panel int) int { return min(panelTokens, p.tokens-panel*panelTokens) }

// pack fills dst with the panels from first on.
func (w *worker) pack(dst []float32, first int) {
	words := w.plan.words()
	rounded := sized(&w.rounded, panelTokens*words)
	for panel := first; len(dst) > 0; panel, dst = panel+1, dst[len(rounded):] {
		count := w.plan.tokensIn(panel)
		w.roundTokens(rounded, panel*panelTokens, count)
		clear(rounded[count*words:])
		simd.Transpose(dst, panelTokens, rounded, words, panelTokens, words)
	}
}

// startStrip points the product at the bias and the blocks of a strip, and returns how many of its
// rows exist. The last strips are copied if a routine would read past the matrix.
func (w *worker) startStrip(strip int) (rows int) {
	p, m := w.plan, &w.plan.Weight
	first, stride := strip*stripRows, p.rowBytes
	rows = min(stripRows, m.Rows-first)
	if p.Bias != nil {
		copy(w.bias[:], p.Bias[first:])
	}
	blocks := m.Data[first*stride:]
	w.product.weights = padded(&w.paddedStrip, blocks, stripRows*stride+p.width()-m.Cols)
	w.product.stride = stride
	w.product.ahead = uintptr(unsafe.Pointer(&blocks[0])) + uintptr(stripRows*stride)
	if m.Encoding == prim.Int8Rows {
		for row := range stripRows {
			w.scales[row] = rowScale(w.product.weights[row*stride:])
		}
		w.product.weights = w.product.weights[rowHeader:]
	}
	return rows
}

// multiply runs routine on one rounded token, or on a panel of them.
func (w *worker) multiply(routine func(*product), rounded []float32, tokens int) {
	integers := tokens * w.plan.width() / 4
	w.product.activations, w.product.summaries = asBytes[int8](rounded[:integers]), rounded[integers:]
	routine(&w.product)
}

// dotStrip multiplies a strip by each of the rounded tokens.
func (w *worker) dotStrip(strip int, rounded []float32) {
	p, rows := w.plan, w.startStrip(strip)
	for at := strip * stripRows; len(rounded) > 0; at += p.Weight.Rows {
		w.multiply(p.dot, rounded[:p.words()], 1)
		copy(p.Out[at:], w.results[:rows])
		rounded = rounded[p.words():]
	}
}

// tileStrip multiplies a strip by the packed panels, of which the first has the given number.
func (w *worker) tileStrip(strip int, packed []float32, panel int) {
	p, rows := w.plan, w.startStrip(strip)
	if p.unpack != nil {
		p.unpack(&w.product)
		w.product.weights, w.product.stride = w.unpacked, p.width()
	}
	for size := panelTokens * p.words(); len(packed) > 0; panel, packed = panel+1, packed[size:] {
		w.multiply(p.tile, packed[:size], panelTokens)
		at, tokens := panel*panelTokens*p.Weight.Rows+strip*stripRows, p.tokensIn(panel)
		var residual []float32
		if p.Residual != nil {
			residual = w.residual[:]
			simd.Transpose(residual, panelTokens, p.Residual[at:], p.Weight.Rows, tokens, rows)
		}
		p.finish(w.results[:], residual)
		simd.Transpose(p.Out[at:], p.Weight.Rows, w.results[:], panelTokens, rows, tokens)
	}
}
