package attention

import (
	"math"
	"runtime"

	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

const (
	// Up to fewQueries, as in decoding, keys and values are read where they lie instead of packed.
	fewQueries = 4
	// scoreStride is an odd number of cache lines, which spreads rows of scores
	// over the cache's sets.
	scoreStride = keyBlock + 16
)

// Forward fills Out and Stats.
func (p *Problem) Forward() {
	if p.queries().end == 1 {
		p.decode()
		return
	}
	heads, queries := p.Query.Shape[0]*p.Query.Shape[1], p.queries()
	// Each task packs the keys again, so a head is split only as far as the cores need it.
	const leastQueries = 4 * gemm.TileRows
	splits := parallel.Chunks(4*runtime.GOMAXPROCS(0), heads)
	each := roundUp(parallel.Chunks(queries.end, splits), leastQueries)
	splits = parallel.Chunks(queries.end, each)

	parallel.For(heads*splits, p.grain(min(each, queries.end), p.keys().end), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			h := head{task / splits / p.Query.Shape[1], task / splits % p.Query.Shape[1]}
			piece := queries.piece(task%splits*each, each)
			t := forwardTask{Problem: p, head: h, heads: 1, queries: piece}
			t.attend()
		}
	})
}

// decode is Forward for one query. The heads of a group go together, to read their keys once.
func (p *Problem) decode() {
	keyHeads, group := p.Key.Shape[1], p.group()
	splits := parallel.Chunks(group, fewQueries)
	each := parallel.Chunks(group, splits)
	parallel.For(p.Key.Shape[0]*keyHeads*splits, p.grain(each, p.keys().end), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			shared, member := task/splits, task%splits*each
			h := p.member(head{shared / keyHeads, shared % keyHeads}, member)
			heads := min(each, group-member)
			t := forwardTask{Problem: p, head: h, heads: heads, queries: p.queries()}
			t.attend()
		}
	})
}

// A forwardTask computes some rows of Out: queries of one head, or one query of several heads that
// share their keys.
type forwardTask struct {
	*Problem
	head    head // the first
	heads   int
	queries span

	query, out wide
	scores     []float32 // room for a tile's
}

// place returns whose row i is.
func (t *forwardTask) place(i int) (h head, query int) {
	if t.heads > 1 {
		return head{t.head.batch, t.head.index + i}, t.queries.first
	}
	return t.head, t.queries.first + i
}

func (t *forwardTask) rowsOf(a *Floats) gemm.Operand {
	rows := a.rows(t.head, t.queries)
	if t.heads > 1 {
		rows.Rows, rows.RowStride = t.heads, a.Strides[1]
	}
	return rows
}

// stat holds the largest score of row i and the sum of its weights so far, until attend ends.
func (t *forwardTask) stat(i int) []float32 {
	h, query := t.place(i)
	return t.Stats.from(h, query, 0)[:2]
}

func (t *forwardTask) attend() {
	scratch := parallel.Borrow(gemm.TileRows * scoreStride)
	t.query, t.out = forReading(t.rowsOf(&t.Query)), forWriting(t.rowsOf(&t.Out))
	t.scores = scratch.Data
	for i := range t.out.Rows {
		stat := t.stat(i)
		stat[0], stat[1] = hidden, 0
	}

	shared := head{t.head.batch, t.head.index / t.group()}
	keys := span{0, t.seen(t.queries.end-1, t.keys())}
	for first := 0; first < keys.end; first += keyBlock {
		if t.Problem.queries().end <= fewQueries {
			t.attendInPlace(shared, keys.piece(first, keyBlock))
		} else {
			t.attendPacked(shared, keys.piece(first, keyBlock))
		}
	}

	for i := range t.out.Rows {
		if stat, out := t.stat(i), row(t.out.Matrix, i); stat[0] == hidden {
			clear(stat)
			clear(out)
		} else {
			stat[1] = 1 / stat[1]
			simd.MulScalar(out, out, stat[1])
		}
	}
	t.out.store()
	t.query.release()
	scratch.Return()
}

func (t *forwardTask) attendInPlace(shared head, keys span) {
	scores := gemm.RowMajor(t.scores[:t.out.Rows*keys.count()], t.out.Rows, keys.count())
	gemm.Mixed{
		C: scores.Operand(), A: t.query.Operand(), B: t.Key.rows(shared, keys).T(),
	}.RunSerial()
	simd.MulScalar(scores.Data, scores.Data, t.Scale)
	t.weigh(scores, 0, keys)
	gemm.Mixed{
		C: t.out.Operand(), A: scores.Operand(), B: t.Value.rows(shared, keys),
		Accumulate: keys.first > 0,
	}.RunSerial()
}

func (t *forwardTask) attendPacked(shared head, keys span) {
	k, v := newFactor(t.Key.Shape[3], keys.count()), newFactor(keys.count(), t.Value.Shape[3])
	defer k.release()
	defer v.release()
	k.load(t.Key.rows(shared, keys).T(), t.Scale)
	v.load(t.Value.rows(shared, keys), 1)

	for i := 0; i < t.out.Rows; i += gemm.TileRows {
		tile := t.queries.piece(t.queries.first+i, gemm.TileRows)
		scores := gemm.Matrix{
			Data: t.scores, Rows: tile.count(), Cols: t.seen(tile.end-1, keys),
			RowStride: scoreStride, ColStride: 1,
		}
		if scores.Cols > 0 {
			k.prefetch(&t.Query, t.head, t.queries.piece(tile.end, gemm.TileRows))
			k.firstColumns(scores, t.query.rows(i, gemm.TileRows))
			t.weigh(scores, i, keys)
			v.prefetch(&t.Out, t.head, t.queries.piece(tile.end, gemm.TileRows))
			v.multiply(t.out.rows(i, gemm.TileRows), scores, modeAt(keys.first))
		}
	}
}

// weigh turns the scores of the rows from the first on into weights relative to each row's largest
// score so far. Where that grows, it scales down what earlier keys have contributed.
func (t *forwardTask) weigh(scores gemm.Matrix, first int, keys span) {
	for i := range scores.Rows {
		h, query := t.place(first + i)
		weights, stat := row(scores, i)[:t.seen(query, keys)], t.Stats.from(h, query, 0)
		clear(row(scores, i)[len(weights):])
		t.mask(weights, h, query, keys.first)
		largest := max(stat[0], simd.Max(weights))
		if largest == hidden {
			clear(weights)
			continue
		}
		if stat[0] != hidden && largest != stat[0] {
			shrink, out := float32(math.Exp(float64(stat[0]-largest))), row(t.out.Matrix, first+i)
			stat[1] *= shrink
			simd.MulScalar(out, out, shrink)
		}
		stat[0] = largest
		stat[1] += simd.ExpSum(weights, weights, largest)
		if t.Dropout != nil {
			var kept dropoutRow
			simd.Mul(weights, weights, kept.draw(t.Problem, h, query, keys.first, len(weights)))
		}
	}
}
