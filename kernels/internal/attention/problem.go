// Package attention computes scaled dot-product attention and its gradients a block of scores at a
// time, so that memory is linear in the length of the sequences, and skips the blocks that a causal
// mask hides. It computes in float32, and widens 16-bit operands block by block.
//
// The blocks depend only on the shapes, so results have the same bits however the work is
// shared among cores.
package attention

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/simd"
)

const (
	// keyBlock keys and their values stay in the second-level cache while queries pass over them.
	keyBlock = 256
	// leastWork is the multiply-adds that are worth handing to another core.
	leastWork = 32 << 10
)

var hidden = float32(math.Inf(-1))

// Heads is an array [batch, heads, rows, columns].
type Heads[T any] struct {
	Data           []T
	Shape, Strides [4]int
}

// A head names one matrix of Heads.
type head struct{ batch, index int }

// from returns the data from one element on.
func (a *Heads[T]) from(h head, row, column int) []T {
	return a.Data[h.batch*a.Strides[0]+h.index*a.Strides[1]+row*a.Strides[2]+column*a.Strides[3]:]
}

// A span is the queries or keys from first up to end.
type span struct{ first, end int }

func (s span) count() int { return s.end - s.first }

// piece returns at most count of s, from first on.
func (s span) piece(first, count int) span { return span{first, min(first+count, s.end)} }

// Floats is Heads with dense rows of float32, float16 or bfloat16.
type Floats struct {
	Data           []byte
	DType          prim.DType
	Shape, Strides [4]int
}

// rows returns some rows of one head.
func (a *Floats) rows(h head, s span) gemm.Operand {
	first := h.batch*a.Strides[0] + h.index*a.Strides[1] + s.first*a.Strides[2]
	return gemm.Operand{
		Data: a.Data[first*a.DType.Size():], DType: a.DType,
		Rows: s.count(), Cols: a.Shape[3], RowStride: a.Strides[2], ColStride: 1,
	}
}

func row(m gemm.Matrix, i int) []float32 { return m.Data[i*m.RowStride:][:m.Cols] }

func clearRows(m gemm.Matrix) {
	for i := range m.Rows {
		clear(row(m, i))
	}
}

// Problem is a prim.Attention in Go's memory. Its mask is Visible or Bias or neither.
type Problem struct {
	Query, Key, Value, Out Floats
	Stats, Bias            Heads[float32]
	Visible                Heads[bool]
	Scale                  float32
	Diagonal               int
	Dropout                *prim.Draw
}

func (p *Problem) queries() span { return span{0, p.Query.Shape[2]} }
func (p *Problem) keys() span    { return span{0, p.Key.Shape[2]} }

// group is the number of query heads that share a key head.
func (p *Problem) group() int { return p.Query.Shape[1] / p.Key.Shape[1] }

// member is one of the query heads that share a key head.
func (p *Problem) member(shared head, index int) head {
	return head{shared.batch, shared.index*p.group() + index}
}

// seen is how many of keys lie within the causal horizon of a query.
func (p *Problem) seen(query int, keys span) int {
	return min(max(query+p.Diagonal+1-keys.first, 0), keys.count())
}

// grain is how many tasks to run in one go, if each takes so many queries and keys.
func (p *Problem) grain(queries, keys int) int {
	return leastWork / (queries*keys*(p.Key.Shape[3]+p.Value.Shape[3]) + 1024)
}

// mask applies the mask to one query's scores, which start at firstKey.
func (p *Problem) mask(scores []float32, h head, query, firstKey int) {
	switch {
	case p.Visible.Data != nil:
		visible, step := p.Visible.from(h, query, firstKey), p.Visible.Strides[3]
		first := 0
		if step == 1 {
			first = leadingTrue(visible[:len(scores)]) // in a padded batch, most of the row
		}
		for j := first; j < len(scores); j++ {
			if !visible[j*step] {
				scores[j] = hidden
			}
		}
	case p.Bias.Data == nil:
	case p.Bias.Strides[3] == 1:
		simd.Add(scores, scores, p.Bias.from(h, query, firstKey))
	default:
		bias, step := p.Bias.from(h, query, firstKey), p.Bias.Strides[3]
		for j := range scores {
			scores[j] += bias[j*step]
		}
	}
}

func leadingTrue(flags []bool) int {
	asBytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
	if count := bytes.IndexByte(asBytes, 0); count >= 0 {
		return count
	}
	return len(flags)
}

// A dropoutRow has room for a block of keys that starts anywhere among the four
// words of a random block.
type dropoutRow [keyBlock + 3]float32

// draw returns what dropout multiplies one query's weights for count keys by.
func (d *dropoutRow) draw(p *Problem, h head, query, firstKey, count int) []float32 {
	index := ((h.batch*p.Query.Shape[1]+h.index)*p.queries().end+query)*p.keys().end + firstKey
	units := d[:index%4+count]
	simd.RandomUniform(units, p.Dropout.Key, p.Dropout.Block+uint64(index/4))
	simd.Below(units, units, float32(p.Dropout.A), float32(p.Dropout.B))
	return units[index%4:]
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
