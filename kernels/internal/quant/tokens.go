package quant

import (
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// multiplyTokens is for so few tokens that reading the weight takes most of the time.
func (p *plan) multiplyTokens() {
	rounded := parallel.Borrow(p.tokens * p.words())
	defer rounded.Return()
	w := p.newWorker()
	w.roundTokens(rounded.Data, 0, p.tokens)
	w.release()
	p.shareStrips(p.tokens, func(w *worker, lo, hi int) { w.dotStrips(lo, hi, rounded.Data) })
	p.finish(p.Out, p.Residual)
}

// dotStrips multiplies strips by each of the rounded tokens. Memory is fastest when it is read in
// several long streams, so the rows of one pass lie far apart, and the next pass takes the row
// after each. That transposes the results, and the bias with them.
func (w *worker) dotStrips(lo, hi int, rounded []float32) {
	p := w.plan
	inPlace := (len(p.Weight.Data) - p.overhang()) / (stripRows * p.rowBytes)
	if lo < inPlace && inPlace < hi { // so that only the last strips are copied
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
