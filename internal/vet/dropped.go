package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// checkDropped reports a call that stands alone although all it does is return tensors.
func (c *checker) checkDropped(statement *ast.ExprStmt, stack []ast.Node) {
	call, op := c.opCall(statement.X)
	switch {
	case op == nil || c.isExercise(statement, stack):
	case !changesReceiver(op):
		c.reportDropped(statement, call, op, stack)
	default:
		c.checkChangedCopy(statement, call)
	}
}

// checkPostponed reports "defer x.Neg()" and "go x.Neg()", which have nowhere to put a result.
func (c *checker) checkPostponed(call *ast.CallExpr, keyword string) {
	switch _, op := c.opCall(call); {
	case op == nil:
	case changesReceiver(op):
		c.checkChangedCopy(call, call)
	default:
		c.report(call, nil, "the result of %s is dropped by %s, and %[1]s changes nothing in place",
			op.Name(), keyword)
	}
}

// opCall returns e and its callee, if it calls an op.
func (c *checker) opCall(e ast.Expr) (*ast.CallExpr, *types.Func) {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		return nil, nil
	}
	op := c.callee(call)
	if op == nil || op.Pkg() == nil || !op.Exported() || op.Signature().Results().Len() == 0 {
		return nil, nil
	}
	if op.Pkg().Path() == tensorPath && isTensor(op.Signature().Results().At(0).Type()) ||
		slices.Contains(otherOps, op.FullName()) {
		return call, op
	}
	return nil, nil
}

// otherOps are those outside package tensor.
var otherOps = []string{
	"(*" + gradPath + ".Parameter).Linear",
	"(" + layersPath + ".State).Detach", "(" + layersPath + ".Rotation).Apply",
	"(*" + layersPath + ".KVCache).Select",
}

// checkChangedCopy reports x.Add(y).ReLUInPlace(), which changes a tensor that nothing holds.
func (c *checker) checkChangedCopy(statement ast.Node, call *ast.CallExpr) {
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return
	}
	switch inner, op := c.opCall(method.X); {
	case op == nil:
	case changesReceiver(op):
		c.checkChangedCopy(statement, inner)
	case hasInPlaceTwin(op) || slices.Contains(mistakenForViews, op.Name()):
		c.report(statement, nil, "the result of %s is dropped: it is a new tensor, so %s changes nothing else; use the result",
			op.Name(), method.Sel.Name)
	}
}

func hasInPlaceTwin(op *types.Func) bool {
	receiver := op.Signature().Recv()
	return receiver != nil && hasMethod(receiver.Type(), func(m types.Object) bool {
		return m.Name() == op.Name()+"InPlace"
	})
}

func (c *checker) reportDropped(
	statement *ast.ExprStmt, call *ast.CallExpr, op *types.Func, stack []ast.Node,
) {
	advice := "use the result"
	var fixes []analysis.SuggestedFix
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && c.TypesInfo.Selections[method] != nil {
		receiver := c.TypesInfo.Types[method.X]
		if receiver.Assignable() && types.Identical(receiver.Type, c.TypesInfo.TypeOf(call)) &&
			c.isReadAfter(method.X, statement, stack) {
			advice = "assign the result"
			fixes = append(fixes,
				fix("Assign the result", insert(statement.Pos(), types.ExprString(method.X)+" = ")))
		}
		inPlace := op.Name() + "InPlace"
		// What a call returns may be a parameter's value or a copy, where in place is no cure.
		if receiver.Assignable() && hasInPlaceTwin(op) {
			advice += ", or call " + inPlace
			fixes = append(fixes, fix("Change the tensor in place", replace(method.Sel.Pos(), method.Sel.End(), inPlace)))
		}
	}
	c.report(statement, fixes,
		"the result of %s is dropped, and %[1]s changes nothing in place; %s", op.Name(), advice)
}

// isReadAfter reports whether a value that statement assigned to e could be seen. If not, as with
// a loop's variable, assigning the result would silence the finding and still drop it.
func (c *checker) isReadAfter(e ast.Expr, statement ast.Stmt, stack []ast.Node) bool {
	v := c.variable(e)
	if v == nil || v.Parent() == v.Pkg().Scope() || v.(*types.Var).Kind() == types.ResultVar {
		return true
	}
	after := statement.End()
	for _, outer := range stack {
		switch outer.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.FuncLit:
			if !within(v.Pos(), outer) {
				after = min(after, outer.Pos()) // it may run again
			}
		}
	}
	for name, used := range c.TypesInfo.Uses {
		if used == v && name.Pos() > after && !within(name.Pos(), statement) {
			return true
		}
	}
	return false
}

func changesReceiver(op *types.Func) bool {
	return strings.HasSuffix(op.Name(), "InPlace") ||
		slices.Contains([]string{"CopyFrom", "Fill", "Zero", "RequireGrad"}, op.Name())
}

// isExercise recognises the two reasons to call an op for nothing: to time it, and to see
// whether it panics.
func (c *checker) isExercise(statement ast.Stmt, stack []ast.Node) bool {
	inTest := c.inTest(statement.Pos())
	for i, outer := range stack {
		switch fn := outer.(type) {
		case *ast.FuncDecl:
			if c.isBenchmark(fn.Type) || inTest && endsIn(fn.Body, statement) && defers(fn.Body) {
				return true
			}
		case *ast.FuncLit:
			call, _ := stack[i-1].(*ast.CallExpr)
			tried := call != nil && is(c.callee(call), tensorPath, "Try") && len(fn.Body.List) == 1
			if c.isBenchmark(fn.Type) || (inTest || tried) && endsIn(fn.Body, statement) {
				return true
			}
		}
	}
	return false
}

func endsIn(body *ast.BlockStmt, statement ast.Stmt) bool {
	return len(body.List) > 0 && body.List[len(body.List)-1] == statement
}

func (c *checker) isBenchmark(signature *ast.FuncType) bool {
	return slices.ContainsFunc(signature.Params.List, func(parameter *ast.Field) bool {
		return isNamed(pointee(c.TypesInfo.TypeOf(parameter.Type)), "testing", "B")
	})
}

// defers reports whether body defers a call, which may be there to recover.
func defers(body *ast.BlockStmt) bool {
	return slices.ContainsFunc(body.List, func(s ast.Stmt) bool {
		_, deferred := s.(*ast.DeferStmt)
		return deferred
	})
}

// mistakenForViews are ops that copy, but whose result a user may expect to write through.
var mistakenForViews = []string{
	"Clone", "Index", "IndexSelect", "MaskedSelect", "Gather", "TakeAlongDim", "Flip", "Roll", "MatMul",
}
