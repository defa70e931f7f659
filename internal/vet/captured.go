package vet

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
)

const capturedLayer = "%s is captured by a function that a module stores, where no walk sees it: " +
	"it is not trained or saved through the function, and a clone or average would run the original; " +
	"hold it in a field of a module and call it in that module's Forward"

// A closureSearch goes backwards from the places where modules store functions to the functions.
type closureSearch struct {
	*checker
	seen     map[[2]ast.Node]bool // an expression, and where a finding in it is reported
	reported map[ast.Node]bool
	bodies   []*ast.BlockStmt
}

// checkStoredClosures reports a layer, parameter or model that a function stored in a module
// captures. It returns the bodies of all such functions, which run in forward passes.
func (c *checker) checkStoredClosures() []*ast.BlockStmt {
	s := closureSearch{checker: c, seen: map[[2]ast.Node]bool{}, reported: map[ast.Node]bool{}}
	fields := c.fieldsOfModules()
	for _, file := range c.Files {
		for node := range ast.Preorder(file) {
			e, ok := node.(ast.Expr)
			if !ok {
				continue
			}
			inField := slices.ContainsFunc(c.stores[e], func(to store) bool {
				return fields[to.holder]
			})
			if call := c.passedTo(e); inField || call != nil && c.storesArguments(c.callee(call)) {
				s.trace(e, nil)
			}
		}
	}
	return s.bodies
}

// fieldsOfModules returns the fields that a walk looks at, in the modules that the package uses.
func (c *checker) fieldsOfModules() map[*types.Var]bool {
	fields := map[*types.Var]bool{}
	var add func(types.Type)
	add = func(t types.Type) {
		for f := range walkedFields(t) {
			if !fields[f.Var] {
				fields[f.Var], fields[f.Origin()] = true, true
				core, _ := describe(f.Type())
				add(core)
			}
		}
	}
	seen := map[types.Type]bool{}
	for _, value := range c.TypesInfo.Types {
		if t := pointee(value.Type); !seen[t] {
			if seen[t] = true; isModule(t) {
				add(t)
			}
		}
	}
	return fields
}

// storesArguments picks the functions of other packages that put what they are given in a module.
func (c *checker) storesArguments(fn *types.Func) bool {
	if fn == nil || c.functions[fn] != nil {
		return false
	}
	return anyOf(fn.Signature().Results(), func(t types.Type) bool { return isModule(pointee(t)) }) ||
		is(fn, layersPath, "WithActivation") || is(fn, modulePath, "Set") ||
		is(fn, modulePath, "Parametrize") || is(fn, gradPath, "Parametrize")
}

// mayCompute picks functions that return tensors or layers, containers of them, and interfaces.
// A callback such as func(loss float64) is no part of a forward pass.
func mayCompute(t types.Type) bool {
	if t == nil {
		return false
	}
	if results, ok := t.(*types.Tuple); ok {
		return anyOf(results, mayCompute)
	}
	core, _ := describe(t)
	if fn, ok := core.Underlying().(*types.Signature); ok {
		return anyOf(fn.Results(), holdsTensor) || anyOf(fn.Results(), learns)
	}
	return types.IsInterface(core)
}

// trace finds the functions that e may be. Inside a function that makes closures, maker is the call
// of it, which is where a finding belongs.
func (s *closureSearch) trace(e ast.Expr, maker ast.Node) {
	if pair, ok := e.(*ast.KeyValueExpr); ok {
		e = pair.Value
	}
	e = s.unconverted(e)
	if s.seen[[2]ast.Node{e, maker}] || !mayCompute(s.TypesInfo.TypeOf(e)) {
		return
	}
	s.seen[[2]ast.Node{e, maker}] = true
	at := cmp.Or[ast.Node](maker, e)
	switch e := e.(type) {
	case *ast.FuncLit:
		s.noteBody(s.TypesInfo.TypeOf(e).(*types.Signature), e.Body)
		s.checkCaptures(e, at, maker)
	case *ast.CompositeLit:
		s.traceAll(e.Elts, maker)
	case *ast.CallExpr:
		s.traceAll(e.Args, maker) // append, or a function that wraps another
		if decl := s.functions[s.callee(e)]; decl != nil {
			for _, results := range returns(decl.Type, decl.Body) {
				s.traceAll(results, at)
			}
		}
	default:
		s.traceName(e, at, maker)
	}
}

// noteBody leaves out a function that returns layers, which need not be called in a pass.
func (s *closureSearch) noteBody(signature *types.Signature, body *ast.BlockStmt) {
	if !anyOf(signature.Results(), learns) {
		s.bodies = append(s.bodies, body)
	}
}

func (s *closureSearch) traceAll(list []ast.Expr, maker ast.Node) {
	for _, e := range list {
		s.trace(e, maker)
	}
}

func (s *closureSearch) traceName(e ast.Expr, at, maker ast.Node) {
	switch object := s.named(e).(type) {
	case *types.Var:
		// A maker's arguments are traced from its one call, and not from all.
		if maker == nil || object.Kind() != types.ParamVar {
			s.traceAll(s.given[object], maker)
		}
	case *types.Func:
		method, _ := e.(*ast.SelectorExpr)
		if selection := s.TypesInfo.Selections[method]; selection != nil && !s.isMethodExpression(e) {
			s.checkCaptured(method.X, at)
		}
		if decl := s.functions[object]; decl != nil {
			s.noteBody(object.Signature(), decl.Body)
			s.checkCaptures(decl, at, maker)
		}
	}
}

// checkCaptures looks at each variable that fn uses and does not declare.
func (s *closureSearch) checkCaptures(fn, at, maker ast.Node) {
	for node := range ast.Preorder(fn) {
		name, ok := node.(*ast.Ident)
		if !ok {
			continue
		}
		v, ok := s.TypesInfo.Uses[name].(*types.Var)
		if !ok || v.IsField() || within(v.Pos(), fn) {
			continue
		}
		captured := s.withFields(name)
		s.checkCaptured(captured, at)
		s.trace(captured, maker)
	}
}

// withFields returns m.Config.Scale for the m in it, since only that field is read.
func (c *checker) withFields(e ast.Expr) ast.Expr {
	for {
		selector, ok := c.parent[e].(*ast.SelectorExpr)
		if !ok || c.holder(selector) == nil {
			return e
		}
		e = selector
	}
}

func (s *closureSearch) checkCaptured(e ast.Expr, at ast.Node) {
	if !s.reported[at] && s.isModelState(e) {
		s.reported[at] = true
		s.report(at, nil, capturedLayer, types.ExprString(e))
	}
}

// isModelState reports whether e is a layer or parameter, holds one, or is a module's tensor.
func (c *checker) isModelState(e ast.Expr) bool {
	t, values := c.TypesInfo.TypeOf(e), c.given[c.holder(e)]
	if isTensor(t) {
		field, ok := e.(*ast.SelectorExpr)
		inModule := ok && c.TypesInfo.Selections[field] != nil &&
			isModule(pointee(c.TypesInfo.TypeOf(field.X)))
		return inModule || slices.ContainsFunc(values, c.readsParameter)
	}
	if types.IsInterface(t) && len(values) > 0 { // var act Layer = NewReLU() learns nothing
		return slices.ContainsFunc(values, c.valueLearns)
	}
	return learns(t)
}

func (c *checker) valueLearns(e ast.Expr) bool {
	t := c.TypesInfo.TypeOf(e)
	if results, ok := t.(*types.Tuple); ok {
		return anyOf(results, learns)
	}
	return learns(t)
}

func (c *checker) readsParameter(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && (is(c.callee(call), gradPath, "Value") || is(c.callee(call), gradPath, "Stored"))
}
