package linalg

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// A batch is a tensor in Go's memory, as count matrices. A vector is a matrix of one row.
type batch struct {
	data                 []float64
	leading              []int
	count, rows, columns int
}

func needMatrices(a *tensor.Tensor) {
	if a.Rank() < 2 || !a.DType().IsFloat() {
		op.Refusef(a, "needs real floating-point matrices [..., m, n]")
	}
}

func needSquare(a *tensor.Tensor) {
	if needMatrices(a); a.Size(-1) != a.Size(-2) {
		op.Refusef(a, "needs square matrices [..., n, n]")
	}
}

// wide returns the matrices a in float64, in which the derivatives are computed too.
func wide(a *tensor.Tensor) *tensor.Tensor {
	needMatrices(a)
	return a.To(tensor.Float64)
}

// download copies the matrices a. It refuses NaN and infinities, on which LAPACK may never end.
func download(a *tensor.Tensor) batch {
	b := batch{tensor.ToSlice[float64](a), a.Shape()[:a.Rank()-2], 1, a.Size(-2), a.Size(-1)}
	b.count = product(b.leading)
	if i := slices.IndexFunc(b.data, func(v float64) bool { return math.IsNaN(v - v) }); i >= 0 {
		op.Refusef(a, "matrix %d holds %v", i/(b.rows*b.columns), b.data[i])
	}
	return b
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}

// zeros returns as many matrices as b has, of another size.
func (b batch) zeros(rows, columns int) batch {
	return batch{make([]float64, b.count*rows*columns), b.leading, b.count, rows, columns}
}

// identities is zeros with ones on the diagonal.
func (b batch) identities(n int) batch {
	b = b.zeros(n, n)
	for row := range b.count * n {
		b.data[row*n+row%n] = 1
	}
	return b
}

func (b batch) at(i int) blas64.General {
	size := b.rows * b.columns
	return blas64.General{
		Rows: b.rows, Cols: b.columns, Stride: max(b.columns, 1), Data: b.data[i*size:][:size],
	}
}

// matrices returns b as the result of an op on inputs. So do vectors and numbers.
func (b batch) matrices(inputs ...*tensor.Tensor) *tensor.Tensor {
	return b.upload([]int{b.rows, b.columns}, inputs)
}

func (b batch) vectors(inputs ...*tensor.Tensor) *tensor.Tensor {
	return b.upload([]int{b.columns}, inputs)
}

func (b batch) numbers(inputs ...*tensor.Tensor) *tensor.Tensor { return b.upload(nil, inputs) }

func (b batch) upload(trailing []int, inputs []*tensor.Tensor) *tensor.Tensor {
	values := tensor.FromSlice(b.data).Reshape(slices.Concat(b.leading, trailing)...)
	return op.Result(tensor.Float64, values.Shape(), inputs...).CopyFrom(values)
}

// each runs factorize on each of b's matrices unless they are empty, on all cores if that pays.
// It refuses a, which they came from, if that reports a failure.
func (b batch) each(a *tensor.Tensor, factorize func(i int) (converged bool)) {
	const elementsPerCore = 2048
	if len(b.data) == 0 {
		return
	}
	var next, failed atomic.Int64
	work := func() {
		for i := next.Add(1); i <= int64(b.count); i = next.Add(1) {
			if !factorize(int(i - 1)) {
				failed.Store(i)
			}
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), b.count, len(b.data)/elementsPerCore) - 1 {
		workers.Go(work)
	}
	work()
	if workers.Wait(); failed.Load() > 0 {
		op.Refusef(a, "the factorization of matrix %d did not converge", failed.Load()-1)
	}
}

// withWork calls a routine of LAPACK twice: to ask how much working memory it wants, and with that.
func withWork(routine func(work []float64, size int)) {
	size := make([]float64, 1)
	routine(size, -1)
	routine(make([]float64, int(size[0])), int(size[0]))
}

// orZeros returns the gradient g of the output like, which is nil if that was not used.
func orZeros(g, like *tensor.Tensor) *tensor.Tensor {
	if g == nil {
		return like.ZerosLike()
	}
	return g
}

// A Mode says how many columns the orthogonal factors of a matrix [m, n] have.
type Mode uint8

const (
	// Reduced gives min(m, n) columns, which is enough to rebuild the matrix.
	Reduced Mode = iota
	// Complete fills the factors up to squares. The further columns have no derivative.
	Complete
)

// columns returns how many columns a factor with so many rows has, of which k are needed.
func (mode Mode) columns(rows, k int) int {
	if mode > Complete {
		op.Failf(nil, "there is no mode %d", mode)
	}
	if mode == Complete {
		return rows
	}
	return k
}

// firstColumns returns the gradient of the k columns that a Reduced factor would have.
func firstColumns(g *tensor.Tensor, k int) *tensor.Tensor {
	if g.Size(-1) > k && g.Slice(-1, k, tensor.End).Any().Item() != 0 {
		op.Refusef(g, "the vectors that linalg.Complete adds are arbitrary, and have no derivative; "+
			"use linalg.Reduced")
	}
	return g.Narrow(-1, 0, k)
}

// diagonal makes a diagonal matrix of each vector.
func diagonal(vectors *tensor.Tensor) *tensor.Tensor { return vectors.DiagEmbed(0, -2, -1) }

// gaps returns the matrices values[j] - values[i], with ones on the diagonal.
func gaps(values *tensor.Tensor) *tensor.Tensor {
	return values.Unsqueeze(-2).Sub(values.Unsqueeze(-1)).Add(values.Factory().Eye(values.Size(-1)))
}

func minusTranspose(a *tensor.Tensor) *tensor.Tensor { return a.Sub(a.T()) }
