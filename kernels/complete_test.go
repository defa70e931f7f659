package kernels_test

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// A probe calls kernels on one dtype, and reports each that is missing.
type probe struct {
	*testing.T
	dtype prim.DType
}

func (p probe) run(kernel any, call func()) {
	defer func() {
		if failure := recover(); failure != nil {
			p.Errorf("the CPU cannot run %v on %v: %v", kernel, p.dtype, failure)
		}
	}()
	call()
}

// zeros returns an operand too small to leave the goroutine that can recover from a panic.
func zeros(dtype prim.DType, shape ...int) prim.View {
	layout := prim.RowMajor(shape...)
	bytes := make([]byte, layout.Numel*dtype.Size())
	v := prim.View{Layout: layout, Memory: kernels.CPU.Alloc(len(bytes)), DType: dtype}
	kernels.CPU.Upload(v, bytes)
	return v
}

// The tests of each kernel check values. This one finds, by name, what has no kernel at all.
func TestEveryDTypeAndOpHasAKernel(t *testing.T) {
	for _, dtype := range prim.DTypes() {
		p, x := probe{t, dtype}, zeros(dtype, 1, 2, 2)
		p.elementwiseOps(x)
		p.reductions(x)
		p.moves(x)
		for d := range prim.DistributionCount {
			if d.Fills(dtype) {
				p.run(d, func() { kernels.CPU.Random(zeros(dtype, 4), prim.Draw{Distribution: d}) })
			}
		}
		if dtype.IsFloat() {
			dst := zeros(dtype, x.Shape...)
			p.run("MatMul", func() { kernels.CPU.MatMul(dst, x, x, prim.View{}, prim.Overwrite) })
		}
	}
}

func (p probe) elementwiseOps(x prim.View) {
	for op := range prim.UnaryOpCount {
		if op.Takes(p.dtype) {
			p.run(op, func() { kernels.CPU.Unary(op, zeros(op.Result(p.dtype), x.Shape...), x) })
		}
	}
	for op := range prim.BinaryOpCount {
		if op.Takes(p.dtype) {
			p.run(op, func() {
				dst := zeros(op.Result(p.dtype), x.Shape...)
				kernels.CPU.Binary(op, dst, x, x)
				kernels.CPU.BinaryScalar(op, dst, x, prim.Number(0))
			})
		}
	}
}

func (p probe) reductions(x prim.View) {
	cpu := kernels.CPU
	for op := range prim.ReduceOpCount {
		if op.Takes(p.dtype) {
			p.run(op, func() { // rows, columns and single elements take different paths
				cpu.Reduce(op, zeros(p.dtype, 1, 2, 1), x)
				cpu.Reduce(op, zeros(p.dtype, 1, 1, 2), x)
				cpu.Reduce(op, zeros(p.dtype, x.Shape...), x)
			})
		}
	}
	if p.dtype.Is(prim.Ordered) {
		p.run("ArgReduce", func() { cpu.ArgReduce(prim.Max, zeros(prim.Int64, 1, 2, 1), x, 2) })
		p.run("ArgSort", func() { cpu.ArgSort(zeros(prim.Int64, x.Shape...), x, 2, prim.Ascending, 0) })
		p.run("ArgScan", func() { cpu.ArgScan(prim.Max, zeros(p.dtype, x.Shape...), zeros(prim.Int64, x.Shape...), x, 2) })
		p.run("SearchSorted", func() { cpu.SearchSorted(zeros(prim.Int64, x.Shape...), x, x, prim.After) })
	}
	for op := range prim.ScanOpCount {
		if op.Takes(p.dtype) {
			p.run(op, func() { cpu.Scan(op, zeros(p.dtype, x.Shape...), x, 2) })
		}
	}
	if p.dtype.Is(prim.Integers) {
		p.run("Within", func() { cpu.Within(x, 0, 1) })
	}
}

func (p probe) moves(x prim.View) {
	cpu, dst, index := kernels.CPU, zeros(p.dtype, x.Shape...), zeros(prim.Int64, x.Shape...)
	p.run("Fill", func() { cpu.Fill(dst, prim.Number(1)) })
	p.run("Where", func() { cpu.Where(dst, zeros(prim.Bool, x.Shape...), x, x) })
	for _, to := range prim.DTypes() {
		if p.dtype.IsComplex() && !to.IsComplex() {
			continue
		}
		p.run("Copy to "+to.String(), func() { cpu.Copy(zeros(to, x.Shape...), prim.Transposed(x)) })
	}
	succeed := func(err error) {
		if err != nil {
			p.Error(err)
		}
	}
	p.run("Gather", func() { succeed(cpu.Gather(dst, x, index, 2)) })
	p.run("Scatter", func() {
		succeed(cpu.Scatter(dst, x, index, 2, prim.Overwrite))
		if p.dtype != prim.Bool {
			succeed(cpu.Scatter(dst, x, index, 2, prim.Accumulate))
		}
	})
}
