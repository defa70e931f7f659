// Package gemm multiplies float32 matrices of any strides.
//
// The kernel broadcasts elements of A, read where they lie, against vectors of B, copied into
// panels. A product may be computed as its transpose, Cᵀ = Bᵀ·Aᵀ, whichever copies less: so a few
// rows times a large weight never copy the weight.
//
// The order of additions depends only on shapes, strides and the SIMD path, never on how the work
// is shared out. On x86, denormals count as zero.
package gemm

import (
	"fmt"
	"runtime"

	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// Product describes C = A·B + Bias, for A of m×k, B of k×n and C of m×n. C must not overlap
// itself or the others.
type Product struct {
	C, A, B Matrix
	// Packed, if not nil, stands in for B.
	Packed *Packed
	// Bias is nil, or n values to add to every row.
	Bias []float32
	// Accumulate adds the result to C. Without it, C is never read.
	Accumulate bool
}

// Run computes the product on all cores.
func (p Product) Run() { p.run(runtime.GOMAXPROCS(0)) }

// RunSerial gives the same bits as Run, on the calling goroutine. It is for use
// inside a parallel loop.
func (p Product) RunSerial() { p.run(1) }

func (p *Product) run(procs int) {
	p.check()
	m, k, n := p.A.Rows, p.A.Cols, p.C.Cols
	if m == 0 || n == 0 {
		return
	}
	j := newJob(procs)
	j.a, j.b, j.packed = p.A, p.B, p.Packed
	j.out = output{c: p.C, accumulate: p.Accumulate}
	if p.Bias != nil {
		j.out.bias = Matrix{p.Bias, m, n, 0, 1}
	}
	switch {
	case k == 0:
		zeros := parallel.Borrow(n)
		clear(zeros.Data)
		j.out.write(0, 0, Matrix{zeros.Data, m, n, 0, 1})
		zeros.Return()
	case p.Packed != nil:
		j.multiplyBlocks()
	case m <= n && suitsVectors(p.A, p.B):
		j.multiplyVectors()
	case suitsVectors(p.B.T(), p.A.T()):
		j.transpose()
		j.multiplyVectors()
	default:
		if cost(p.C.T(), p.B.T(), p.A.T()) < cost(p.C, p.A, p.B) {
			j.transpose()
		}
		j.multiplyBlocks()
	}
	j.release()
}

func (p *Product) check() {
	k, n := p.B.Rows, p.B.Cols
	if p.Packed != nil {
		k, n = p.Packed.rows, p.Packed.cols
	}
	if p.A.Cols != k || p.C.Rows != p.A.Rows || p.C.Cols != n || p.Bias != nil && len(p.Bias) != n {
		panic(fmt.Sprintf("gemm: cannot multiply %d×%d by %d×%d into %d×%d with a bias of %d",
			p.A.Rows, p.A.Cols, k, n, p.C.Rows, p.C.Cols, len(p.Bias)))
	}
	p.A.check("A")
	p.B.check("B")
	p.C.check("C")
}

// cost estimates a product's time, in units of one lane's multiply-add.
func cost(c, a, b Matrix) int {
	lanes := simd.Lanes()
	copying, transposing := lanes/3+1, 2*lanes/3+1
	total := a.Rows*a.Cols*roundUp(b.Cols, lanes) + copying*b.Rows*b.Cols
	if !b.denseRows() {
		total += (transposing - copying) * b.Rows * b.Cols
	}
	if !a.denseRows() {
		total += transposing * a.Rows * a.Cols
	}
	if !c.denseRows() {
		total += 2 * transposing * c.Rows * c.Cols
	}
	return total
}
