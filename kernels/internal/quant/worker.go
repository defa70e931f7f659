package quant

import (
	"slices"
	"sync"

	"github.com/strut/strut/internal/prim"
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

// blocks returns the bytes of some strips, in a copy if a routine would read past the matrix.
func (w *worker) blocks(lo, hi int) []byte {
	p := w.plan
	stripBytes := stripRows * p.rowBytes
	return padded(&w.paddedStrip, p.Weight.Data[lo*stripBytes:], (hi-lo)*stripBytes+p.overhang())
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
