// Package gemm multiplies floating-point matrices of any strides.
//
// The kernel broadcasts elements of A, read where they lie, against vectors of B, copied into
// panels. A product may be computed as its transpose, Cᵀ = Bᵀ·Aᵀ, whichever copies less: so a few
// rows times a large weight never copy the weight. 16-bit operands are widened a few rows at a
// time, or in registers, and their sums are rounded once.
//
// The order of additions depends only on shapes, strides and the SIMD path, never on how the work
// is shared out. On x86, denormals count as zero.
package gemm

import (
	"fmt"
	"runtime"

	"github.com/strut/strut/internal/prim"
)

// Product describes C = Activation(A·B + Bias + Residual) in float32, for A of m×k, B of k×n and
// C of m×n. C must not overlap itself or the others.
type Product struct {
	C, A, B Matrix
	// Packed, if not nil, stands in for B.
	Packed *Packed
	// Bias is nil, or n values to add to every row.
	Bias []float32
	// Residual has the shape of C, or no Data. It is added last, as a separate sum would be.
	Residual Matrix
	// Accumulate adds what C holds, too. Without it, C is never read.
	Accumulate bool
	// Activation is nil, or an elementwise function. It gets each block of C while that is in the
	// cache, on any goroutine.
	Activation func(dst, x []float32)
}

// Run computes the product on all cores.
func (p Product) Run() { p.run(runtime.GOMAXPROCS(0)) }

// RunSerial gives the same bits as Run, on the calling goroutine. It is for use
// inside a parallel loop.
func (p Product) RunSerial() { p.run(1) }

func (p *Product) run(procs int) {
	mixed := Mixed{
		C: p.C.Operand(), A: p.A.Operand(), B: p.B.Operand(), Packed: p.Packed,
		Bias: RowMajor(p.Bias, 1, len(p.Bias)).Operand(), Residual: p.Residual.Operand(),
		Accumulate: p.Accumulate, Activation: p.Activation,
	}
	mixed.run(procs)
}

// Mixed is a Product of float32, float16 and bfloat16 operands in any mixture, which sums in
// float32. Or all are float64, with no Packed and no Activation.
type Mixed struct {
	C, A, B    Operand
	Packed     *Packed
	Bias       Operand // one row
	Residual   Operand
	Accumulate bool
	Activation func(dst, x []float32)
}

// Run computes the product on all cores.
func (p Mixed) Run() { p.run(runtime.GOMAXPROCS(0)) }

// RunSerial gives the same bits as Run, on the calling goroutine.
func (p Mixed) RunSerial() { p.run(1) }

func (p *Mixed) run(procs int) {
	p.check()
	if p.C.Rows == 0 || p.C.Cols == 0 {
		return
	}
	j := newJob(procs)
	j.a, j.b, j.packed = p.A, p.B, p.Packed
	if p.C.DType == prim.Float64 {
		j.arithmetic = doubles
	}
	j.out.bias, j.out.residual, j.out.activation, j.out.c = p.Bias, p.Residual, p.Activation, p.C
	if p.Accumulate {
		j.out.earlier = p.C
	}
	if bias := &j.out.bias; bias.present() {
		if !bias.plain(j.sums()) {
			wide, scratch := borrow(j.sums(), 1, bias.Cols)
			defer scratch.Return()
			Copy(wide, *bias)
			*bias = wide
		}
		bias.Rows, bias.RowStride = p.C.Rows, 0
	}
	j.multiply()
	j.release()
}

// multiply chooses a method.
func (j *job) multiply() {
	switch {
	case j.a.Cols == 0:
		zeros, scratch := borrow(j.sums(), j.out.c.Rows, j.out.c.Cols)
		clear(zeros.Data)
		j.out.write(zeros)
		scratch.Return()
	case j.packed != nil:
		j.multiplyBlocks()
	case j.a.Cols == 1 && j.out.c.ColStride == 1 && j.b.Cols >= leastOuterCols:
		j.multiplyOuter()
	case j.a.Cols == 1 && j.out.c.RowStride == 1 && j.a.Rows >= leastOuterCols:
		j.transpose()
		j.multiplyOuter()
	case j.a.Rows == 1 && j.b.Cols == 1:
		j.multiplyInner()
	case j.a.Rows <= j.b.Cols && suitsVectors(j.a.Rows, &j.b):
		j.multiplyVectors()
	case suitsVectors(j.b.Cols, new(j.a.T())):
		j.transpose()
		j.multiplyVectors()
	default:
		j.pairUp()
		if j.cost(j.out.c.T(), j.b.T(), j.a.T()) < j.cost(j.out.c, j.a, j.b) {
			j.transpose()
		}
		j.multiplyBlocks()
	}
}

func (p *Mixed) check() {
	m, k, n := p.A.Rows, p.B.Rows, p.B.Cols
	if p.Packed != nil {
		k, n = p.Packed.rows, p.Packed.cols
	}
	if p.A.Cols != k || p.C.Rows != m || p.C.Cols != n || p.Bias.present() && p.Bias.Cols != n {
		panic(fmt.Sprintf("gemm: cannot multiply %d×%d by %d×%d into %d×%d with a bias of %d",
			m, p.A.Cols, k, n, p.C.Rows, p.C.Cols, p.Bias.Cols))
	}
	if r := &p.Residual; r.present() && (r.Rows != m || r.Cols != n) {
		panic(fmt.Sprintf("gemm: cannot add %d×%d to %d×%d", r.Rows, r.Cols, m, n))
	}
	names := [...]string{"A", "B", "C", "Bias", "Residual"}
	for i, operand := range [...]*Operand{&p.A, &p.B, &p.C, &p.Bias, &p.Residual} {
		operand.check(names[i])
		if operand.present() && operand.DType.Compute() != p.C.DType.Compute() {
			panic(fmt.Sprintf("gemm: %s is %v, but C is %v", names[i], operand.DType, p.C.DType))
		}
	}
	if p.C.DType == prim.Float64 && (p.Packed != nil || p.Activation != nil) {
		panic("gemm: a product in float64 takes no Packed and no Activation")
	}
}

// cost estimates a product's time, in units of one lane's multiply-add.
func (x arithmetic) cost(c, a, b Operand) int {
	lanes := x.lanes()
	copying, transposing := lanes/3+1, 2*lanes/3+1
	if x == doubles {
		transposing = 2 * lanes // in plain Go
	}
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
