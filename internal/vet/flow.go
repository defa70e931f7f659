package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// This file follows a module through variables and through the functions of one package.
// It pays no heed to branches, or to the order of assignments.

// sources returns what e may be in body: e itself, what is assigned to the variables among
// those, and what the calls among them hand back. All are stripped of &, * and conversions.
func (c *checker) sources(e ast.Expr, body *ast.BlockStmt) (sources []ast.Expr) {
	for queue := []ast.Expr{e}; len(queue) > 0; queue = queue[1:] {
		source := c.unconverted(queue[0])
		if c.among(sources, source) {
			continue
		}
		sources = append(sources, source)
		if v := c.variable(source); v != nil && mayBeModule(v.Type()) {
			queue = append(queue, c.assignedTo(v, body)...)
		} else if call, ok := source.(*ast.CallExpr); ok {
			queue = append(queue, c.operands(call, c.effectsOf(call, body).returned)...)
		}
	}
	return sources
}

func (c *checker) among(sources []ast.Expr, e ast.Expr) bool {
	v := c.variable(e)
	return slices.ContainsFunc(sources, func(source ast.Expr) bool {
		return source == e || v != nil && c.variable(source) == v
	})
}

// unconverted is withoutPointers that also strips conversions, type assertions, and
// new around a value.
func (c *checker) unconverted(e ast.Expr) ast.Expr {
	switch e := withoutPointers(e).(type) {
	case *ast.TypeAssertExpr:
		return c.unconverted(e.X)
	case *ast.CallExpr:
		if c.TypesInfo.Types[e.Fun].IsType() ||
			c.isBuiltin(e, "new") && !c.TypesInfo.Types[e.Args[0]].IsType() {
			return c.unconverted(e.Args[0])
		}
	}
	return withoutPointers(e)
}

// registers reports whether body hands source, before the deadline, to module.Register or
// module.Validate, or to a function of this package that does.
func (c *checker) registers(source ast.Expr, body *ast.BlockStmt, deadline token.Pos) bool {
	for call := range calls(body) {
		for _, operand := range c.operands(call, c.effectsOf(call, body).registered) {
			if call.Pos() <= deadline && c.among(c.sources(operand, body), source) {
				return true
			}
		}
	}
	return false
}

// effects says what a function does with its operands, by position. A receiver comes first.
type effects struct{ returned, registered []int }

// effectsOf knows module.Register, module.Validate, the functions of this package and those
// that body puts in variables.
func (c *checker) effectsOf(call *ast.CallExpr, body *ast.BlockStmt) effects {
	if v := c.variable(call.Fun); v != nil {
		for _, value := range c.assignedTo(v, body) {
			if literal, ok := value.(*ast.FuncLit); ok {
				return c.effectsIn(nil, literal.Type, literal.Body)
			}
			if fn := c.callee(&ast.CallExpr{Fun: value}); fn != nil {
				return c.effectsOfFunc(fn)
			}
		}
	}
	return c.effectsOfFunc(c.callee(call))
}

func (c *checker) effectsOfFunc(fn *types.Func) (found effects) {
	switch decl := c.functions[fn]; {
	case is(fn, modulePath, "Register") || is(fn, modulePath, "Validate"):
		return effects{registered: []int{0}}
	case decl != nil:
		return c.effectsIn(decl.Recv, decl.Type, decl.Body)
	case fn == nil || fn.Pkg() == nil || isLibrary(fn.Pkg()):
		return effects{}
	}
	// The body of another package's function is out of sight, so one that takes
	// any module is trusted.
	first := 0
	if fn.Signature().Recv() != nil {
		first = 1
	}
	for i, parameter := range slices.Collect(fn.Signature().Params().Variables()) {
		if types.IsInterface(parameter.Type()) && hasMethod(parameter.Type(), marksModule) {
			found.registered = append(found.registered, first+i)
		}
	}
	return found
}

// isLibrary reports whether pkg is one of Strut's that take modules.
func isLibrary(pkg *types.Package) bool {
	return slices.ContainsFunc([]string{gradPath, modulePath, layersPath, statePath}, func(path string) bool {
		return strings.HasPrefix(pkg.Path(), path)
	})
}

func (c *checker) effectsIn(
	receiver *ast.FieldList, signature *ast.FuncType, body *ast.BlockStmt,
) effects {
	found, known := c.effects[body]
	if known {
		return found
	}
	c.effects[body] = effects{} // for a function that calls itself
	var returned []ast.Expr
	for _, results := range returns(signature, body) {
		for _, result := range results {
			returned = append(returned, c.sources(result, body)...)
		}
	}
	for position, name := range operandNames(receiver, signature) {
		if v := c.variable(name); v == nil || !mayBeModule(v.Type()) {
			continue
		}
		if c.among(returned, name) {
			found.returned = append(found.returned, position)
		}
		if c.registers(name, body, body.End()) {
			found.registered = append(found.registered, position)
		}
	}
	c.effects[body] = found
	return found
}

// operandNames has a nil for each operand without a name.
func operandNames(receiver *ast.FieldList, signature *ast.FuncType) (names []ast.Expr) {
	fields := signature.Params.List
	if receiver != nil {
		fields = slices.Concat(receiver.List, fields)
	}
	for _, field := range fields {
		if len(field.Names) == 0 {
			names = append(names, nil)
		}
		for _, name := range field.Names {
			names = append(names, name)
		}
	}
	return names
}

// operands returns those of call at the given positions.
func (c *checker) operands(call *ast.CallExpr, positions []int) (chosen []ast.Expr) {
	all := call.Args
	if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := c.TypesInfo.Selections[method]; selection != nil && selection.Kind() == types.MethodVal {
			all = slices.Concat([]ast.Expr{method.X}, all)
		}
	}
	for _, position := range positions {
		if position < len(all) { // f(g()) has fewer
			chosen = append(chosen, all[position])
		}
	}
	return chosen
}
