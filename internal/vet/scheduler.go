package vet

import (
	"go/ast"
	"go/types"
	"slices"
)

// checkScheduler reports a new scheduler whose Step nothing can call.
func (c *checker) checkScheduler(call *ast.CallExpr, stack []ast.Node) {
	fn := c.callee(call)
	if !is(fn, optimPath, "NewScheduler") && !is(fn, optimPath, "NewReduceLROnPlateau") {
		return
	}
	if statement, alone := c.parent[call].(*ast.ExprStmt); !alone || !c.isExercise(statement, stack) {
		c.checkStepped(call, 0, map[types.Object]bool{})
	}
}

// checkStepped leaves a scheduler that is returned to each caller to step.
func (c *checker) checkStepped(call *ast.CallExpr, result int, followed map[types.Object]bool) {
	t := c.trailOf(call, result)
	if slices.ContainsFunc(t.uses, c.mayStep) || slices.ContainsFunc(t.stores, c.leavesSight) {
		return
	}
	returned := false
	for _, use := range t.uses {
		ret, ok := c.parent[use].(*ast.ReturnStmt)
		if !ok {
			continue
		}
		returned = true
		position := slices.Index(ret.Results, use)
		if use == call {
			position += result // return f(), where f has several results
		}
		for _, fn := range c.namesOfFunctionAround(ret) {
			c.checkCallersStep(fn, position, followed)
		}
	}
	if !returned {
		c.report(call, nil, "this scheduler is never stepped, so the learning rate stays where it starts; "+
			"keep it in a variable and call its Step in the training loop")
	}
}

// namesOfFunctionAround returns the declared function, or the variables that hold the literal.
func (c *checker) namesOfFunctionAround(node ast.Node) (names []types.Object) {
	literal := enclosing[*ast.FuncLit](c, node)
	if literal == nil {
		return []types.Object{c.TypesInfo.Defs[enclosing[*ast.FuncDecl](c, node).Name]}
	}
	for _, s := range c.stores[literal] {
		names = append(names, s.holder)
	}
	return names
}

func (c *checker) checkCallersStep(fn types.Object, result int, followed map[types.Object]bool) {
	if followed[fn] {
		return
	}
	followed[fn] = true
	for _, mention := range c.mentions[fn] {
		if call, ok := c.parent[mention].(*ast.CallExpr); ok && call.Fun == mention {
			c.checkStepped(call, result, followed)
		}
	}
}

// mayStep reports whether use calls Step, or hands the scheduler to code that may.
func (c *checker) mayStep(use ast.Expr) bool {
	switch outer := c.parent[use].(type) {
	case *ast.SelectorExpr:
		return outer.Sel.Name == "Step"
	case *ast.SendStmt:
		return true
	case *ast.TypeAssertExpr:
		return outer.Type == nil // a type switch
	case *ast.KeyValueExpr:
		return outer.Key == use && !c.isFieldName(use)
	}
	call := c.passedTo(use)
	if call == nil || c.carrier(use) != nil || c.isBuiltin(call, "len") {
		return false
	}
	if fn := c.callee(call); fn != nil && onlyReads(fn.Pkg()) {
		return false
	}
	return len(c.stores[use]) == 0 || c.handsBack(call)
}

func (c *checker) isFieldName(e ast.Expr) bool {
	v := c.holder(e)
	return v != nil && v.IsField()
}

// handsBack reports whether call may return its argument, as a generic must(s) does.
func (c *checker) handsBack(call *ast.CallExpr) bool {
	return anyOf(c.callee(call).Signature().Results(), func(t types.Type) bool {
		_, generic := t.(*types.TypeParam)
		return generic
	})
}

// leavesSight reports whether s puts a scheduler where it can be stepped without naming the holder
// in this package.
func (c *checker) leavesSight(s store) bool {
	v := s.holder
	switch {
	case v == nil:
		return !isBlank(s.target)
	case v.Pkg() != c.Pkg:
		return !onlyReads(v.Pkg())
	case v.Embedded() || v.Kind() == types.ResultVar:
		return true
	case v.IsField() || v.Parent() == c.Pkg.Scope():
		return v.Exported() && c.Pkg.Name() != "main" && !c.inTest(v.Pos())
	}
	// *out = s, or list[0] = s, writes to the caller's memory.
	return s.target != nil && c.variable(s.target) == nil && v.Kind() != types.LocalVar
}

func isBlank(e ast.Expr) bool {
	name, ok := e.(*ast.Ident)
	return ok && name.Name == "_"
}

// onlyReads picks the packages that save or print a scheduler and never step it.
func onlyReads(pkg *types.Package) bool {
	return pkg != nil && slices.Contains([]string{statePath, "fmt", "log", "log/slog", "runtime", "testing"}, pkg.Path())
}
