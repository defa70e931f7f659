//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var _ prim.FormulaKernels = (*device)(nil)

const formulaThreads = 128 // FormulaThreads of formula.cu

// term is Term of formula.cu.
type term struct {
	kind       prim.TermKind
	code, slot uint8
	args       [5]uint8
	value      float64
}

func (d *device) Evaluate(dst prim.View, call prim.FormulaCall) {
	defer d.enter("Evaluate").leave()
	if dst.DType == prim.Bool || dst.DType.Compute() == call.In {
		d.evaluate(dst, call)
	} else {
		d.copy(dst, d.evaluated(call))
	}
}

func (d *device) Fold(op prim.ReduceOp, dst prim.View, call prim.FormulaCall) {
	defer d.enter("Fold").leave()
	if call.Formula == nil {
		d.reduce(op, dst, d.computedIn(call.In, call.Tensors[0]))
	} else {
		d.reduce(op, dst, d.evaluated(call))
	}
}

// computedIn returns v if a kernel that computes in dtype can read it, and otherwise a copy.
func (d *device) computedIn(dtype prim.DType, v prim.View) prim.View {
	if !v.Present() || v.DType.Compute() == dtype {
		return v
	}
	return d.copied(v, dtype)
}

// evaluated returns a temporary with the values of a formula.
func (d *device) evaluated(call prim.FormulaCall) prim.View {
	values := d.temporary(call.In, call.Tensors[0].Shape...)
	d.evaluate(values, call)
	return values
}

func (d *device) evaluate(dst prim.View, call prim.FormulaCall) {
	args := struct {
		space
		dst     operand
		tensors [prim.MaxFormulaTensors]operand
		count   int
		terms   [prim.MaxTerms]term
	}{count: len(call.Terms)}
	bindings := []binding{{&args.dst, dst}}
	for i, v := range call.Tensors {
		bindings = append(bindings, binding{&args.tensors[i], d.computedIn(call.In, v)})
	}
	args.space = d.elementwise(bindings...)
	for i := range call.Terms {
		args.terms[i] = termOf(&call, &call.Terms[i])
	}
	launch(d, typed("formula", "formula", call.In),
		grid{ceilDiv(args.lines*args.packs(), formulaThreads), formulaThreads}, &args)
}

func termOf(call *prim.FormulaCall, t *prim.Term) term {
	if t.IsScalar() {
		return term{kind: prim.ConstantTerm, value: t.Scalar(&call.Numbers)}
	}
	out := term{kind: t.Kind, code: uint8(t.Binary), slot: uint8(t.Slot)}
	for n, arg := range t.Args {
		out.args[n] = uint8(arg)
	}
	switch {
	case t.Kind == prim.TensorTerm:
		out.code = uint8(t.Index)
	case t.Kind == prim.UnaryTerm:
		out.code = uint8(t.Unary)
	case t.Kind == prim.BinaryTerm && t.Binary == prim.Pow && call.Terms[t.Args[1]].IsScalar():
		if root, ok := roots[call.Terms[t.Args[1]].Scalar(&call.Numbers)]; ok {
			out.kind, out.code = prim.UnaryTerm, uint8(root)
		}
	}
	return out
}
