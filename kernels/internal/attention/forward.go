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
	heads, queries := p.Query.Shape[0]*p.Query.Shape[1], p.queries()
	// Each task packs the keys again, so a head is split only as far as the cores need it.
	const leastQueries = 4 * gemm.TileRows
	splits := parallel.Chunks(4*runtime.GOMAXPROCS(0), heads)
	each := roundUp(parallel.Chunks(queries.end, splits), leastQueries)
	splits = parallel.Chunks(queries.end, each)

	parallel.For(heads*splits, p.grain(min(each, queries.end), p.keys().end), func(lo, hi int) {
		for task := lo; task < hi; task++ {
			index := task / splits
			p.attend(head{index / p.Query.Shape[1], index % p.Query.Shape[1]},
				queries.piece(task%splits*each, each))
		}
	})
}

// attend computes some queries of one head. Until it ends, Stats holds the largest score and the
// sum of weights so far.
func (p *Problem) attend(h head, queries span) {
	out, stats := rows(&p.Out, h, queries), rows(&p.Stats, h, queries)
	for i := range stats.Rows {
		row(stats, i)[0], row(stats, i)[1] = hidden, 0
	}

	scratch := parallel.Borrow(gemm.TileRows * scoreStride)
	defer scratch.Return()
	keys := span{0, p.seen(queries.end-1, p.keys())}
	for first := 0; first < keys.end; first += keyBlock {
		if p.queries().end <= fewQueries {
			p.attendInPlace(h, queries, keys.piece(first, keyBlock), scratch.Data)
		} else {
			p.attendPacked(h, queries, keys.piece(first, keyBlock), scratch.Data)
		}
	}

	for i := range stats.Rows {
		if stat := row(stats, i); stat[0] == hidden {
			clear(stat)
			clear(row(out, i))
		} else {
			stat[1] = 1 / stat[1]
			simd.MulScalar(row(out, i), row(out, i), stat[1])
		}
	}
}

func (p *Problem) attendInPlace(h head, queries, keys span, room []float32) {
	shared := head{h.batch, h.index / p.group()}
	scores := gemm.RowMajor(room[:queries.count()*keys.count()], queries.count(), keys.count())
	gemm.Product{C: scores, A: rows(&p.Query, h, queries), B: rows(&p.Key, shared, keys).T()}.RunSerial()
	simd.MulScalar(scores.Data, scores.Data, p.Scale)
	p.weigh(scores, h, queries, keys)
	gemm.Product{
		C: rows(&p.Out, h, queries), A: scores, B: rows(&p.Value, shared, keys),
		Accumulate: keys.first > 0,
	}.RunSerial()
}

func (p *Problem) attendPacked(h head, queries, keys span, room []float32) {
	shared := head{h.batch, h.index / p.group()}
	k, v := newFactor(p.Key.Shape[3], keys.count()), newFactor(keys.count(), p.Value.Shape[3])
	defer k.release()
	defer v.release()
	k.load(rows(&p.Key, shared, keys).T(), p.Scale)
	v.load(rows(&p.Value, shared, keys), 1)

	for first := queries.first; first < queries.end; first += gemm.TileRows {
		tile := queries.piece(first, gemm.TileRows)
		scores := gemm.Matrix{
			Data: room, Rows: tile.count(), Cols: p.seen(tile.end-1, keys),
			RowStride: scoreStride, ColStride: 1,
		}
		if scores.Cols > 0 {
			k.prefetch(&p.Query, h, queries.piece(tile.end, gemm.TileRows))
			k.firstColumns(scores, rows(&p.Query, h, tile))
			p.weigh(scores, h, tile, keys)
			v.prefetch(&p.Out, h, queries.piece(tile.end, gemm.TileRows))
			v.multiply(rows(&p.Out, h, tile), scores, modeAt(keys.first))
		}
	}
}

// weigh turns scores into weights relative to each query's largest score so far. Where that grows,
// it scales down what earlier keys have contributed.
func (p *Problem) weigh(scores gemm.Matrix, h head, queries, keys span) {
	out, stats := rows(&p.Out, h, queries), rows(&p.Stats, h, queries)
	for i := range scores.Rows {
		query, stat := queries.first+i, row(stats, i)
		weights := row(scores, i)[:p.seen(query, keys)]
		clear(row(scores, i)[len(weights):])
		p.mask(weights, h, query, keys.first)
		largest := max(stat[0], simd.Max(weights))
		if largest == hidden {
			clear(weights)
			continue
		}
		if stat[0] != hidden && largest != stat[0] {
			shrink := float32(math.Exp(float64(stat[0] - largest)))
			stat[1] *= shrink
			simd.MulScalar(row(out, i), row(out, i), shrink)
		}
		stat[0] = largest
		stat[1] += simd.ExpSum(weights, weights, largest)
		if p.Dropout != nil {
			var kept dropoutRow
			simd.Mul(weights, weights, kept.draw(p, h, query, keys.first, len(weights)))
		}
	}
}
