package attention

import (
	"runtime"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// queryBlock is how many queries' terms are added to the gradients of keys and values at once.
const queryBlock = 8 * gemm.TileRows

// Gradients has the shapes of the Problem's fields of the same names.
type Gradients struct{ Query, Key, Value, Out Floats }

// sides says which gradients a task computes.
type sides uint8

const (
	querySide sides = 1 << iota
	keySide         // keys and values
)

// Backward overwrites the gradients of queries, keys and values from that of Out. It recomputes the
// weights from Stats.
func (p *Problem) Backward(d Gradients) {
	heads, queries, keys := p.Key.Shape[0]*p.Key.Shape[1], p.queries(), p.keys()
	run := func(splits int, task func(shared head, split int)) {
		parallel.For(heads*splits, p.grain(queries.end, keys.end/splits), func(lo, hi int) {
			for i := lo; i < hi; i++ {
				task(head{i / splits / p.Key.Shape[1], i / splits % p.Key.Shape[1]}, i%splits)
			}
		})
	}
	if 2*heads > runtime.GOMAXPROCS(0) || keys.end <= keyBlock {
		run(1, func(shared head, _ int) {
			p.differentiate(&d, querySide|keySide, shared, queries, keys)
		})
		return
	}
	// With few heads, each side is split along its own rows. That computes the weights twice, but
	// adds the same terms in the same order.
	const each = 2 * queryBlock
	run(parallel.Chunks(queries.end, each), func(shared head, split int) {
		p.differentiate(&d, querySide, shared, queries.piece(split*each, each), keys)
	})
	run(parallel.Chunks(keys.end, keyBlock), func(shared head, split int) {
		p.differentiate(&d, keySide, shared, queries, keys.piece(split*keyBlock, keyBlock))
	})
}

// A backwardTask is one core's working memory for a block of keys.
type backwardTask struct {
	*Problem
	d     *Gradients
	sides sides

	dQueries []wide // for each head of the group

	keys           span
	dKeys, dValues wide
	keyMode        prim.WriteMode

	block            span // of queries
	query, out, dOut wide

	keysAcross, valuesAcross, keysDown factor
	queryRows                          factor    // of the queries or of the output's gradient
	weights, dScores, transposed       []float32 // a block of queries by the keys
}

// differentiate computes the gradients of some queries, of some keys, or of both, for all heads
// that share a key head.
func (p *Problem) differentiate(d *Gradients, sides sides, shared head, queries, keys span) {
	width, valueWidth, most := p.Key.Shape[3], p.Value.Shape[3], min(keyBlock, keys.count())
	const block = queryBlock * scoreStride
	scratch := parallel.Borrow(3 * block)
	t := backwardTask{
		Problem: p, d: d, sides: sides,
		keysAcross: newFactor(width, most), valuesAcross: newFactor(valueWidth, most),
		keysDown:  newFactor(most, width),
		queryRows: newFactor(queryBlock, max(width, valueWidth)),
		weights:   scratch.Data[:block], dScores: scratch.Data[block : 2*block],
		transposed: scratch.Data[2*block:],
	}
	t.dQueries = make([]wide, p.group())
	for member := 0; member < p.group() && sides&querySide != 0; member++ {
		t.dQueries[member] = forWriting(d.Query.rows(p.member(shared, member), queries))
	}
	for first := keys.first; first < keys.end; first += keyBlock {
		t.addKeys(shared, queries, keys.piece(first, keyBlock))
	}
	for member := range t.dQueries {
		t.dQueries[member].store()
	}
	for _, f := range []*factor{&t.keysAcross, &t.valuesAcross, &t.keysDown, &t.queryRows} {
		f.release()
	}
	scratch.Return()
}

// addKeys adds the terms of a block of keys.
func (t *backwardTask) addKeys(shared head, queries, keys span) {
	t.keys, t.keyMode = keys, prim.Overwrite
	seen := t.seen(queries.end-1, keys)
	if t.sides&keySide != 0 {
		t.dKeys = forWriting(t.d.Key.rows(shared, keys))
		t.dValues = forWriting(t.d.Value.rows(shared, keys))
		defer t.dKeys.store()
		defer t.dValues.store()
		for i := seen; i < keys.count(); i++ {
			clear(row(t.dKeys.Matrix, i))
			clear(row(t.dValues.Matrix, i))
		}
	}
	if seen > 0 {
		t.keysAcross.load(t.Key.rows(shared, keys).T(), t.Scale)
		t.valuesAcross.load(t.Value.rows(shared, keys).T(), 1)
		t.keysDown.load(t.Key.rows(shared, keys), 1)
	}
	for member := range t.group() {
		h := t.member(shared, member)
		// The last queries come first: they see the most keys, and so overwrite all the gradients
		// that others add to.
		lastBlock := queries.first + (queries.count()-1)/queryBlock*queryBlock
		for first := lastBlock; first >= queries.first; first -= queryBlock {
			next := span{max(first-queryBlock, queries.first), first}
			t.keysAcross.prefetch(&t.Query, h, next)
			t.valuesAcross.prefetch(&t.d.Out, h, next)
			t.keysDown.prefetch(&t.Out, h, next)
			t.queryRows.prefetch(&t.d.Query, h, next)
			var dQuery gemm.Matrix
			if t.sides&querySide != 0 {
				dQuery = t.dQueries[member].rows(first-queries.first, queryBlock)
			}
			t.addBlock(h, queries.piece(first, queryBlock), dQuery)
		}
	}
}

// addBlock adds the terms of a block of queries and the task's keys.
func (t *backwardTask) addBlock(h head, queries span, dQuery gemm.Matrix) {
	weights := gemm.Matrix{
		Data: t.weights, Rows: queries.count(),
		Cols: t.seen(queries.end-1, t.keys), RowStride: scoreStride, ColStride: 1,
	}
	if weights.Cols == 0 {
		if t.keys.first == 0 {
			clearRows(dQuery)
		}
		return
	}
	dScores := weights
	dScores.Data = t.dScores
	t.block = queries
	t.query, t.dOut = forReading(t.Query.rows(h, queries)), forReading(t.d.Out.rows(h, queries))
	defer t.query.release()
	defer t.dOut.release()
	if t.Problem.keys().end > keyBlock { // see meanGradient
		t.out = forReading(t.Out.rows(h, queries))
		defer t.out.release()
	}
	for i := 0; i < queries.count(); i += gemm.TileRows {
		tile := queries.piece(queries.first+i, gemm.TileRows)
		seen := t.seen(tile.end-1, t.keys)
		w, dS := weights.Block(i, 0, gemm.TileRows, seen), dScores.Block(i, 0, gemm.TileRows, seen)
		if seen > 0 {
			t.keysAcross.firstColumns(w, t.query.rows(i, gemm.TileRows))
			t.valuesAcross.firstColumns(dS, t.dOut.rows(i, gemm.TileRows))
		}
		for r := range tile.count() {
			t.differentiateRow(row(weights, i+r), row(dScores, i+r), h, tile.first+r)
		}
		switch {
		case t.sides&querySide == 0:
		case seen > 0:
			t.keysDown.multiply(rowsFrom(dQuery, i, gemm.TileRows), dS, modeAt(t.keys.first))
		case t.keys.first == 0:
			clearRows(rowsFrom(dQuery, i, gemm.TileRows))
		}
	}
	if t.sides&keySide != 0 {
		t.addTransposed(t.dValues.Matrix, weights, t.dOut.Matrix)
		t.addTransposed(t.dKeys.Matrix, dScores, t.query.Matrix)
		t.keyMode = prim.Accumulate
	}
}

// differentiateRow turns one query's scores into its weights, and their gradient into that of
// the unscaled scores.
func (t *backwardTask) differentiateRow(weights, g []float32, h head, query int) {
	stat, seen := t.Stats.from(h, query, 0), t.seen(query, t.keys)
	if stat[1] == 0 {
		seen = 0
	}
	clear(weights[seen:])
	clear(g[seen:])
	if seen == 0 {
		return
	}
	weights, g = weights[:seen], g[:seen]
	t.mask(weights, h, query, t.keys.first)
	simd.ScaledExp(weights, weights, stat[0], stat[1], 0)
	if t.queries().end <= fewQueries && t.atHand(weights, query) {
		// Forward rounded these scores in another order.
		simd.DivScalar(weights, weights, simd.Sum(weights))
	}
	if t.Dropout == nil {
		simd.SoftmaxBackward(g, g, weights, t.meanGradient(weights, g, query), t.Scale)
		return
	}
	var room dropoutRow
	kept := room.draw(t.Problem, h, query, t.keys.first, seen)
	simd.Mul(g, g, kept)
	simd.SoftmaxBackward(g, g, weights, t.meanGradient(weights, g, query), t.Scale)
	simd.Mul(weights, weights, kept)
}

// atHand reports whether weights are all that a query has.
func (t *backwardTask) atHand(weights []float32, query int) bool {
	return len(weights) == t.seen(query, t.Problem.keys())
}

// meanGradient returns the weighted mean of the gradient of all of a query's weights. If they are
// all at hand it uses them, so that it cancels exactly where one weight is 1. Otherwise it is the
// output times its gradient.
func (t *backwardTask) meanGradient(weights, g []float32, query int) float32 {
	if t.atHand(weights, query) {
		return simd.Dot(weights, g)
	}
	return simd.Dot(row(t.out.Matrix, query-t.block.first), row(t.dOut.Matrix, query-t.block.first))
}

// addTransposed adds aᵀ·b to c.
func (t *backwardTask) addTransposed(c, a, b gemm.Matrix) {
	simd.Transpose(t.transposed, queryBlock, a.Data, a.RowStride, a.Rows, a.Cols)
	t.queryRows.load(b.Operand(), 1)
	transposed := gemm.RowMajor(t.transposed, a.Cols, queryBlock).Block(0, 0, a.Cols, a.Rows)
	t.queryRows.multiply(c, transposed, t.keyMode)
}
