package vet

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const newParameterInForward = "%s is assigned a new parameter inside Forward, which no optimizer holds and which cuts the gradient to the old one; " +
	`copy values in with Set, derive them with module.Parametrize, or use a tensor tagged nn:"buffer"`

// checkForwards reports a parameter field that gets a new parameter in a
// Forward method, or in a function of this package that one uses.
func (c *checker) checkForwards() {
	var forwards []*types.Func
	for fn := range c.functions {
		if isForward(fn) {
			forwards = append(forwards, fn)
		}
	}
	// What a constructor sets, itself or through others, is its own new module.
	reached := c.reachable(forwards, func(fn *types.Func) bool { return !isConstructor(fn) })
	byPosition := func(a, b *types.Func) int { return int(a.Pos() - b.Pos()) }
	for _, fn := range slices.SortedFunc(maps.Keys(reached), byPosition) {
		decl := c.functions[fn]
		if decl == nil || isConstructor(fn) {
			continue
		}
		ast.PreorderStack(decl.Body, nil, func(node ast.Node, stack []ast.Node) bool {
			switch node := node.(type) {
			case *ast.AssignStmt:
				c.checkAssignment(node, decl.Body, stack)
			case *ast.CallExpr:
				c.checkSetByPath(node, decl.Body)
			}
			return true
		})
	}
}

func isForward(fn *types.Func) bool {
	return fn.Signature().Recv() != nil &&
		(strings.HasPrefix(fn.Name(), "Forward") || fn.Name() == "forward")
}

func isConstructor(fn *types.Func) bool {
	results := fn.Signature().Results()
	return saysNew(fn) && fn.Signature().Recv() == nil &&
		results.Len() > 0 && mayBeModule(results.At(0).Type())
}

// saysNew reports whether fn's name tells that its result is new.
func saysNew(fn *types.Func) bool {
	return strings.HasPrefix(strings.ToLower(fn.Name()), "new") ||
		is(fn, modulePath, "Clone") || is(fn, modulePath, "Register")
}

func (c *checker) checkAssignment(assignment *ast.AssignStmt, body *ast.BlockStmt, stack []ast.Node) {
	for i, target := range assignment.Lhs {
		t, value := c.TypesInfo.TypeOf(target), assignment.Rhs[min(i, len(assignment.Rhs)-1)]
		if t == nil || c.variable(target) != nil {
			continue
		}
		if isParameter(t) && c.isField(target, body) && c.makesParameter(value, body) {
			c.report(assignment, c.setInstead(assignment, stack),
				newParameterInForward, types.ExprString(target))
		}
	}
}

func (c *checker) checkSetByPath(call *ast.CallExpr, body *ast.BlockStmt) {
	if is(c.callee(call), modulePath, "Set") && len(call.Args) == 3 &&
		!c.isFresh(c.variable(withoutPointers(call.Args[0])), body) &&
		c.makesParameter(call.Args[2], body) {
		c.report(call, nil, newParameterInForward, types.ExprString(call.Args[1]))
	}
}

// isField reports whether assigning to target changes a field, or an element of one, of
// something that body did not build itself.
func (c *checker) isField(target ast.Expr, body *ast.BlockStmt) bool {
	inField, indirect := false, false
	for {
		switch e := withoutPointers(target).(type) {
		case *ast.SelectorExpr:
			if field := c.TypesInfo.Selections[e]; field != nil {
				inField, indirect = true, indirect || field.Indirect()
			}
			target = e.X
		case *ast.IndexExpr:
			target, indirect = e.X, true
		default:
			v := c.variable(e)
			switch {
			case v == nil || !within(v.Pos(), body):
				return inField
			case inField:
				return indirect && !c.isFresh(v, body)
			}
			// The variable may be another name for a field: p := &m.W, or list := m.List.
			return slices.ContainsFunc(c.assignedTo(v, body), func(value ast.Expr) bool {
				field, ok := withoutPointers(value).(*ast.SelectorExpr)
				return ok && c.TypesInfo.Selections[field] != nil && c.isField(field, body)
			})
		}
	}
}

// isFresh reports whether v is a local struct that starts as zero, or a local that is set from
// a literal or a constructor.
func (c *checker) isFresh(v types.Object, body *ast.BlockStmt) bool {
	if v == nil || !within(v.Pos(), body) {
		return false
	}
	values := c.assignedTo(v, body)
	return len(values) == 0 && declares(body, v) ||
		slices.ContainsFunc(values, func(value ast.Expr) bool {
			if call, ok := withoutPointers(value).(*ast.CallExpr); ok {
				fn := c.callee(call)
				return c.isBuiltin(call, "new") ||
					c.isBuiltin(call, "make") || fn != nil && saysNew(fn)
			}
			_, literal := withoutPointers(value).(*ast.CompositeLit)
			return literal
		})
}

func isNewParameter(fn *types.Func) bool {
	return is(fn, gradPath, "NewParameter") || is(fn, layersPath, "NewParameter")
}

// makesParameter reports whether value, or a local variable in it, comes from NewParameter,
// directly or through the functions of this package.
func (c *checker) makesParameter(value ast.Expr, body *ast.BlockStmt) bool {
	var used []*types.Func
	seen := map[types.Object]bool{}
	for queue := []ast.Expr{value}; len(queue) > 0; queue = queue[1:] {
		ast.Inspect(queue[0], func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.SelectorExpr:
				field := c.TypesInfo.Selections[node]
				return field == nil || field.Kind() != types.FieldVal // a field's parameter is not new
			case *ast.Ident:
				if fn, ok := c.TypesInfo.Uses[node].(*types.Func); ok {
					used = append(used, fn.Origin())
				} else if v := c.variable(node); v != nil && !seen[v] && carriesParameter(v.Type()) {
					seen[v], queue = true, append(queue, c.assignedTo(v, body)...)
				}
			}
			return true
		})
	}
	for fn := range c.reachable(used, func(*types.Func) bool { return true }) {
		if isNewParameter(fn) {
			return true
		}
	}
	return false
}

// carriesParameter picks parameters, containers of them and functions that return them.
func carriesParameter(t types.Type) bool {
	if fn, ok := t.Underlying().(*types.Signature); ok && fn.Results().Len() > 0 {
		t = fn.Results().At(0).Type()
	}
	return isParameter(t)
}

// setInstead rewrites p = grad.NewParameter(t) as p.Set(t), unless an if asks
// about p, which suggests that it starts as nil.
func (c *checker) setInstead(assignment *ast.AssignStmt, stack []ast.Node) []analysis.SuggestedFix {
	call, isCall := assignment.Rhs[0].(*ast.CallExpr)
	_, inBlock := stack[len(stack)-1].(*ast.BlockStmt)
	if !isCall || !inBlock || len(assignment.Lhs) != 1 ||
		!is(c.callee(call), gradPath, "NewParameter") {
		return nil
	}
	for _, outer := range stack {
		if test, ok := outer.(*ast.IfStmt); ok && strings.Contains(types.ExprString(test.Cond), types.ExprString(assignment.Lhs[0])) {
			return nil
		}
	}
	return []analysis.SuggestedFix{fix("Copy the values in with Set",
		insert(assignment.Pos(), "if err := "),
		replace(assignment.Lhs[0].End(), call.Lparen, ".Set"),
		insert(assignment.End(), "; err != nil {\npanic(err)\n}"),
	)}
}
