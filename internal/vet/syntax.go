package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// This file answers small questions about the text of functions.

func within(pos token.Pos, node ast.Node) bool { return node.Pos() <= pos && pos < node.End() }

func (c *checker) inTest(pos token.Pos) bool {
	return strings.HasSuffix(c.Fset.File(pos).Name(), "_test.go")
}

// withoutPointers strips parentheses, & and *.
func withoutPointers(e ast.Expr) ast.Expr {
	switch e := ast.Unparen(e).(type) {
	case *ast.StarExpr:
		return withoutPointers(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return withoutPointers(e.X)
		}
	}
	return ast.Unparen(e)
}

// variable returns the variable that an expression is the name of, or nil.
func (c *checker) variable(e ast.Expr) types.Object {
	if name, ok := ast.Unparen(e).(*ast.Ident); ok {
		if v, ok := c.TypesInfo.ObjectOf(name).(*types.Var); ok {
			return v
		}
	}
	return nil
}

// declares reports whether body has "var v T", with no value.
func declares(body *ast.BlockStmt, v types.Object) bool {
	for node := range ast.Preorder(body) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 0 && within(v.Pos(), spec) {
			return true
		}
	}
	return false
}

// assignedTo returns every expression that body assigns to the variable v.
func (c *checker) assignedTo(v types.Object, body ast.Node) (values []ast.Expr) {
	for node := range ast.Preorder(body) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for i, target := range node.Lhs {
				if c.variable(target) == v {
					values = append(values, node.Rhs[min(i, len(node.Rhs)-1)])
				}
			}
		case *ast.ValueSpec:
			for i, name := range node.Names {
				if c.variable(name) == v && len(node.Values) > 0 {
					values = append(values, node.Values[min(i, len(node.Values)-1)])
				}
			}
		}
	}
	return values
}

// returns yields a function's own return statements with their results, which for a bare
// return are the named ones.
func returns(signature *ast.FuncType, body *ast.BlockStmt) iter.Seq2[*ast.ReturnStmt, []ast.Expr] {
	var named []ast.Expr
	if signature.Results != nil {
		for _, field := range signature.Results.List {
			for _, name := range field.Names {
				named = append(named, name)
			}
		}
	}
	return func(yield func(*ast.ReturnStmt, []ast.Expr) bool) {
		more := true
		ast.Inspect(body, func(node ast.Node) bool {
			if ret, ok := node.(*ast.ReturnStmt); ok && more && len(ret.Results) > 0 {
				more = yield(ret, ret.Results)
			} else if ok && more {
				more = yield(ret, named)
			}
			_, nested := node.(*ast.FuncLit)
			return !nested
		})
	}
}

func calls(body ast.Node) iter.Seq[*ast.CallExpr] {
	return func(yield func(*ast.CallExpr) bool) {
		for node := range ast.Preorder(body) {
			if call, ok := node.(*ast.CallExpr); ok && !yield(call) {
				return
			}
		}
	}
}

// callee returns the function or method that a call names, or nil.
func (c *checker) callee(call *ast.CallExpr) *types.Func {
	if fn, ok := typeutil.Callee(c.TypesInfo, call).(*types.Func); ok {
		return fn.Origin()
	}
	return nil
}

func (c *checker) isBuiltin(call *ast.CallExpr, name string) bool {
	return typeutil.Callee(c.TypesInfo, call) == types.Universe.Lookup(name)
}

// reachable returns roots and the functions that they name, directly or through those
// functions of this package that enter accepts.
func (c *checker) reachable(roots []*types.Func, enter func(*types.Func) bool) map[*types.Func]bool {
	reached := map[*types.Func]bool{}
	for ; len(roots) > 0; roots = roots[1:] {
		fn := roots[0]
		if reached[fn] {
			continue
		}
		reached[fn] = true
		if decl := c.functions[fn]; decl != nil && enter(fn) {
			for node := range ast.Preorder(decl.Body) {
				if name, ok := node.(*ast.Ident); ok {
					if used, ok := c.TypesInfo.Uses[name].(*types.Func); ok {
						roots = append(roots, used.Origin())
					}
				}
			}
		}
	}
	return reached
}
