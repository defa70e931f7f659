package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// This file follows any value through the variables, fields, containers and parameters of one
// package, forwards and backwards. A container stands for each of its elements, and a field for
// that field of every struct. It pays no heed to branches, or to the order of assignments.

// moves is an index of the package. A holder is a variable, a parameter or a field.
type moves struct {
	parent   map[ast.Node]ast.Node
	mentions map[types.Object][]ast.Expr // x, or all of a.b.x
	given    map[*types.Var][]ast.Expr   // what is put in each holder
	stores   map[ast.Expr][]store        // where each expression is put
}

// A store puts a value in a holder.
type store struct {
	holder *types.Var // nil if it has no name, as in f()[0] = x
	target ast.Expr   // the left side, if this is an assignment
	result int        // which of a call's results is put there
}

func (c *checker) indexMoves() {
	c.moves = moves{
		parent: map[ast.Node]ast.Node{}, mentions: map[types.Object][]ast.Expr{},
		given: map[*types.Var][]ast.Expr{}, stores: map[ast.Expr][]store{},
	}
	for _, file := range c.Files {
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			if len(stack) > 0 {
				c.parent[node] = stack[len(stack)-1]
			}
			c.indexNode(node)
			return true
		})
	}
}

func (c *checker) indexNode(node ast.Node) {
	switch node := node.(type) {
	case *ast.Ident:
		var mention ast.Expr = node
		if selector, ok := c.parent[node].(*ast.SelectorExpr); ok && selector.Sel == node {
			mention = selector
		}
		if object := declared(c.TypesInfo.Uses[node]); object != nil {
			c.mentions[object] = append(c.mentions[object], mention)
		}
	case *ast.AssignStmt:
		for i, target := range node.Lhs {
			c.indexAssignment(target, i, node.Rhs)
		}
	case *ast.ValueSpec:
		for i, name := range node.Names {
			c.indexAssignment(name, i, node.Values)
		}
	case *ast.RangeStmt:
		if node.Value != nil {
			c.indexAssignment(node.Value, 0, []ast.Expr{node.X})
		}
	case *ast.CompositeLit:
		c.indexFields(node)
	case *ast.CallExpr:
		if fn := c.callee(node); c.functions[fn] != nil && !c.isMethodExpression(node.Fun) {
			parameters := fn.Signature().Params()
			for i, argument := range node.Args {
				c.indexStore(argument, store{holder: parameters.At(min(i, parameters.Len()-1))})
			}
		}
	}
}

func (c *checker) indexAssignment(target ast.Expr, position int, values []ast.Expr) {
	switch s := (store{holder: c.holder(target), target: target}); {
	case position > 0 && len(values) == 1: // a, b = f()
		s.result = position
		c.indexStore(values[0], s)
	case position < len(values):
		c.indexStore(values[position], s)
	}
}

func (c *checker) indexFields(literal *ast.CompositeLit) {
	fields, ok := pointee(c.TypesInfo.TypeOf(literal)).Underlying().(*types.Struct)
	if !ok {
		return
	}
	for i, element := range literal.Elts {
		if pair, keyed := element.(*ast.KeyValueExpr); keyed {
			c.indexStore(pair.Value, store{holder: c.holder(pair.Key)})
		} else {
			c.indexStore(element, store{holder: fields.Field(i).Origin()})
		}
	}
}

func (c *checker) indexStore(value ast.Expr, s store) {
	c.stores[value] = append(c.stores[value], s)
	if s.holder != nil {
		c.given[s.holder] = append(c.given[s.holder], value)
	}
}

func (c *checker) isMethodExpression(e ast.Expr) bool {
	selector, _ := ast.Unparen(e).(*ast.SelectorExpr)
	selection := c.TypesInfo.Selections[selector]
	return selection != nil && selection.Kind() == types.MethodExpr
}

// declared returns the generic function or field that object is an instance of, or else object.
func declared(object types.Object) types.Object {
	switch object := object.(type) {
	case *types.Var:
		return object.Origin()
	case *types.Func:
		return object.Origin()
	}
	return object
}

// named returns what e is the name of, or an element of: x for x, a.x, *x and x[i].
func (c *checker) named(e ast.Expr) types.Object {
	switch e := withoutPointers(e).(type) {
	case *ast.Ident:
		return declared(c.TypesInfo.ObjectOf(e))
	case *ast.SelectorExpr:
		return c.named(e.Sel)
	case *ast.IndexExpr:
		return c.named(e.X)
	case *ast.SliceExpr:
		return c.named(e.X)
	}
	return nil
}

func (c *checker) holder(e ast.Expr) *types.Var {
	v, _ := c.named(e).(*types.Var)
	return v
}

// A trail is everywhere that a value may go.
type trail struct {
	stores []store
	uses   []ast.Expr // the expressions that may be the value; see what their parents do with it
}

// trailOf follows one of a call's results. It stops at a return.
func (c *checker) trailOf(call *ast.CallExpr, result int) (t trail) {
	seen := map[ast.Expr]bool{}
	for queue := []ast.Expr{call}; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if seen[e] {
			continue
		}
		seen[e] = true
		t.uses = append(t.uses, e)
		wanted := 0 // only the call itself can have several results
		if e == call {
			wanted = result
		}
		for _, s := range c.stores[e] {
			if s.result == wanted {
				t.stores = append(t.stores, s)
				queue = append(queue, c.mentions[s.holder]...)
			}
		}
		if outer := c.carrier(e); outer != nil {
			queue = append(queue, outer)
		}
	}
	return t
}

// carrier returns the expression around e if it passes e's value on, as append(list, e) does.
func (c *checker) carrier(e ast.Expr) ast.Expr {
	passes := false
	switch outer := c.parent[e].(type) {
	case *ast.ParenExpr, *ast.StarExpr, *ast.TypeAssertExpr, *ast.SliceExpr:
		passes = true
	case *ast.UnaryExpr:
		passes = outer.Op == token.AND
	case *ast.IndexExpr:
		passes = outer.X == e
	case *ast.KeyValueExpr:
		passes = outer.Value == e && len(c.stores[e]) == 0
	case *ast.CompositeLit:
		passes = len(c.stores[e]) == 0 // in a struct, it goes to a field
	case *ast.CallExpr:
		passes = c.isBuiltin(outer, "append") || c.TypesInfo.Types[outer.Fun].IsType()
	}
	if !passes {
		return nil
	}
	return c.parent[e].(ast.Expr)
}

// passedTo returns the call that has e as an argument, or nil.
func (c *checker) passedTo(e ast.Expr) *ast.CallExpr {
	if call, ok := c.parent[e].(*ast.CallExpr); ok && slices.Contains(call.Args, e) {
		return call
	}
	return nil
}

// selects reports whether e is followed by a dot and the name.
func (c *checker) selects(e ast.Expr, name string) bool {
	selector, ok := c.parent[e].(*ast.SelectorExpr)
	return ok && selector.Sel.Name == name
}

// enclosing returns the nearest N around node, or nil.
func enclosing[N ast.Node](c *checker, node ast.Node) (outer N) {
	for found := false; node != nil && !found; {
		node = c.parent[node]
		outer, found = node.(N)
	}
	return outer
}
