package quant

import (
	"runtime"
	"unsafe"

	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// multiplyPanels takes as many tokens at a time as stay in a core's second cache. If there are many
// such batches each core takes whole ones, and otherwise all cores share each.
func (p *plan) multiplyPanels() {
	const batchWords, leastTokens, mostTokens = 64 << 10, 64, 256
	p.panelTokens = panelTokens
	fillsWidePanels := p.tokens >= leastTokens || ceilDiv(p.tokens, panelTokens)%2 == 0
	if p.wideTile != nil && fillsWidePanels {
		p.tile, p.panelTokens = p.wideTile, 2*panelTokens
	}
	panelWords, panels := p.panelTokens*p.words(), ceilDiv(p.tokens, p.panelTokens)
	batch := min(max(batchWords/p.words(), leastTokens), mostTokens) / p.panelTokens
	batch = ceilDiv(panels, ceilDiv(panels, batch))
	if panels >= 4*batch*runtime.GOMAXPROCS(0) {
		parallel.For(panels, batch, func(lo, hi int) {
			w, packed := p.newWorker(), parallel.Borrow((hi-lo)*panelWords)
			w.pack(packed.Data, lo)
			w.tileStrips(0, p.strips(), packed.Data, lo)
			w.release()
			packed.Return()
		})
		return
	}
	room := parallel.Borrow(batch * panelWords)
	defer room.Return()
	for first := 0; first < panels; first += batch {
		count := min(batch, panels-first)
		packed := room.Data[:count*panelWords]
		parallel.For(count, 1, func(lo, hi int) {
			w := p.newWorker()
			w.pack(packed[lo*panelWords:hi*panelWords], first+lo)
			w.release()
		})
		p.shareStrips(4*count, func(w *worker, lo, hi int) { w.tileStrips(lo, hi, packed, first) })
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

// tileStrips multiplies strips by the packed panels, of which the first has the given number.
func (w *worker) tileStrips(lo, hi int, packed []float32, panel int) {
	w.product.out, w.product.rows = sized(&w.results, stripRows*w.plan.panelTokens), stripRows
	for strip := lo; strip < hi; strip++ {
		w.startStrip(strip)
		w.tileStrip(strip, packed, panel)
	}
}

// startStrip points the product at the integers, scales and bias of a strip.
func (w *worker) startStrip(strip int) {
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
