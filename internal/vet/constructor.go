package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// checkConstructor reports a function that returns a module which it has built
// itself and has not had checked.
func (c *checker) checkConstructor(file *ast.File, signature *ast.FuncType, body *ast.BlockStmt) {
	for ret, results := range returns(signature, body) {
		// A return that may carry an error is excused by a Register further down.
		deadline := body.End()
		if len(results) == 1 {
			deadline = ret.End()
		}
		for _, result := range results {
			if c.isPlaceholder(result, results, body) {
				continue
			}
			for _, source := range c.sources(result, body) {
				if built := c.builds(source, body); built != nil && !c.registers(source, body, deadline) {
					c.report(ret, c.wrapInRegister(file, ret, result),
						"a new %s is returned without module.Register, so its faults would show only later",
						types.TypeString(built, types.RelativeTo(c.Pkg)))
					break
				}
			}
		}
	}
}

// isPlaceholder reports whether result is the kind of value that goes with an error: T{},
// &T{} beside an error that is not nil, or a variable that body declares and then only returns.
func (c *checker) isPlaceholder(result ast.Expr, results []ast.Expr, body *ast.BlockStmt) bool {
	if literal, ok := withoutPointers(result).(*ast.CompositeLit); ok {
		fails := types.Identical(c.TypesInfo.TypeOf(results[len(results)-1]), errorType)
		return len(literal.Elts) == 0 && (fails || ast.Unparen(result) == literal)
	}
	v := c.variable(result)
	unused := v != nil && declares(body, v)
	ast.PreorderStack(body, nil, func(node ast.Node, stack []ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok && unused && c.TypesInfo.Uses[name] == v {
			_, unused = stack[len(stack)-1].(*ast.ReturnStmt)
		}
		return unused
	})
	return unused
}

// builds returns T if source is T{...}, new(T) or a "var v T" of body, for a module T.
func (c *checker) builds(source ast.Expr, body *ast.BlockStmt) types.Type {
	t := c.TypesInfo.TypeOf(source)
	switch source := source.(type) {
	case *ast.CompositeLit:
	case *ast.Ident:
		if v := c.variable(source); v == nil || !declares(body, v) || len(c.assignedTo(v, body)) > 0 {
			return nil
		}
	case *ast.CallExpr:
		if !c.isBuiltin(source, "new") {
			return nil
		}
		t = pointee(t)
	default:
		return nil
	}
	if isModule(t) || c.standsForModule(t) {
		return t
	}
	return nil
}

// standsForModule reports whether t is the M of [M any, PM interface{ *M; module.Module }].
func (c *checker) standsForModule(t types.Type) bool {
	m, ok := t.(*types.TypeParam)
	if !ok || m.Obj().Parent() == nil {
		return false
	}
	scope := m.Obj().Parent()
	return slices.ContainsFunc(scope.Names(), func(name string) bool {
		pm, ok := scope.Lookup(name).Type().(*types.TypeParam)
		return ok && hasMethod(pm, marksModule) && types.AssignableTo(types.NewPointer(m), pm)
	})
}

// callersRegister reports whether decl is an unexported first half of constructors: every
// use of it is a call whose result is registered.
func (c *checker) callersRegister(decl *ast.FuncDecl) bool {
	fn := c.TypesInfo.Defs[decl.Name].(*types.Func)
	results := fn.Signature().Results()
	if fn.Exported() || results.Len() == 0 || !mayBeModule(results.At(0).Type()) {
		return false
	}
	uses, registered := 0, 0
	for _, used := range c.TypesInfo.Uses {
		if used, ok := used.(*types.Func); ok && used.Origin() == fn {
			uses++
		}
	}
	for _, caller := range c.functions {
		for call := range calls(caller.Body) {
			if c.callee(call) == fn && c.registers(call, caller.Body, caller.End()) {
				registered++
			}
		}
	}
	return uses > 0 && registered == uses
}

func (c *checker) wrapInRegister(
	file *ast.File, ret *ast.ReturnStmt, result ast.Expr,
) []analysis.SuggestedFix {
	t := c.TypesInfo.TypeOf(result)
	qualifier, edits := c.importModule(file, ret.Pos())
	opening := qualifier + "Register("
	if isModule(t) {
		opening = "*" + opening + "&"
	}
	switch {
	case qualifier == "" || !isModule(t) && !hasMethod(t, marksModule):
		return nil
	case len(ret.Results) == 0:
		edits = append(edits,
			insert(ret.Pos(), strings.TrimPrefix(opening, "*")+types.ExprString(result)+")\n"))
	default:
		edits = append(edits, insert(result.Pos(), opening), insert(result.End(), ")"))
	}
	return []analysis.SuggestedFix{fix("Call module.Register", edits...)}
}

// importModule returns how to name package module at pos, with the edit that
// imports it if one is needed, or "" if a variable hides the name.
func (c *checker) importModule(
	file *ast.File, pos token.Pos,
) (qualifier string, edits []analysis.TextEdit) {
	name := "module"
	edits = []analysis.TextEdit{insert(file.Name.End(), "\n\nimport "+strconv.Quote(modulePath))}
	var imported types.Object
	for _, spec := range file.Imports {
		if pkg := c.TypesInfo.PkgNameOf(spec); pkg != nil && pkg.Imported().Path() == modulePath {
			name, imported, edits = pkg.Name(), pkg, nil
		}
	}
	if _, visible := c.Pkg.Scope().Innermost(pos).LookupParent(name, pos); visible != imported {
		return "", nil
	}
	return name + ".", edits
}
