package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/strut/strut/internal/nntag"
)

// This file finds out what becomes of a layer that a forward pass builds.

// usesIn returns what in body may be the built layer, or a layer around it.
func (c *checker) usesIn(built ast.Expr, body *ast.BlockStmt) (uses []ast.Expr) {
	for queue := []ast.Expr{built}; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if slices.Contains(uses, e) || !within(e.Pos(), body) {
			continue
		}
		uses = append(uses, e)
		for _, s := range c.stores[e] {
			if s.target != nil {
				queue = append(queue, c.mentions[s.holder]...)
			}
		}
		switch outer := c.parent[e].(type) {
		case *ast.KeyValueExpr:
			queue = append(queue, outer)
		case *ast.CompositeLit, *ast.UnaryExpr, *ast.StarExpr, *ast.ParenExpr, *ast.CallExpr:
			if around := outer.(ast.Expr); c.valueLearns(around) {
				queue = append(queue, around)
			}
		}
	}
	return uses
}

// fieldsKeeping returns the places outside body to which it assigns the built layer: left sides,
// and the models given to module.Set.
func (c *checker) fieldsKeeping(built ast.Expr, body *ast.BlockStmt) (places []ast.Expr) {
	for _, use := range c.usesIn(built, body) {
		for _, s := range c.stores[use] {
			if s.target != nil && c.isField(s.target, body) {
				places = append(places, s.target)
			}
		}
		set := c.passedTo(use)
		if set != nil && is(c.callee(set), modulePath, "Set") && use != set.Args[0] {
			places = append(places, set.Args[0])
		}
	}
	return places
}

// isWalked reports whether a walk of the model reaches place: it is in no ignored field and under
// no global variable.
func (c *checker) isWalked(place ast.Expr) bool {
	switch e := withoutPointers(place).(type) {
	case *ast.IndexExpr:
		return c.isWalked(e.X)
	case *ast.SelectorExpr:
		selection := c.TypesInfo.Selections[e]
		return selection != nil && !passesIgnored(selection) && c.isWalked(e.X)
	}
	v := c.variable(withoutPointers(place))
	return v == nil || v.Parent() != v.Pkg().Scope()
}

// passesIgnored looks at the selected field, and at the embedded ones that it is promoted through.
func passesIgnored(selection *types.Selection) bool {
	t := selection.Recv()
	for _, i := range selection.Index() {
		fields, ok := pointee(t).Underlying().(*types.Struct)
		if !ok {
			return false
		}
		if tag, _ := nntag.Parse(fields.Tag(i)); tag.Role == nntag.Ignore {
			return true
		}
		t = fields.Field(i).Type()
	}
	return false
}

// isTrainedIn reports whether body itself optimizes the built layer, as an inner loop does.
func (c *checker) isTrainedIn(built ast.Expr, body *ast.BlockStmt) bool {
	return slices.ContainsFunc(c.usesIn(built, body), func(use ast.Expr) bool {
		if outer := c.passedTo(use); outer != nil {
			fn := c.callee(outer)
			return fn != nil && fn.Pkg() != nil && fn.Pkg().Path() == optimPath
		}
		return c.selects(c.withFields(use), "Grad")
	})
}

// isNeverRun reports whether all that body does with the built layer is to set its fields.
func (c *checker) isNeverRun(built ast.Expr, body *ast.BlockStmt) bool {
	isLocal := func(s store) bool { return s.holder != nil && within(s.holder.Pos(), body) }
	for _, use := range c.usesIn(built, body) {
		idle := false
		switch outer := c.parent[c.withFields(use)].(type) {
		case *ast.ExprStmt:
			idle = true
		case *ast.AssignStmt:
			idle = slices.Contains(outer.Lhs, c.withFields(use)) ||
				slices.ContainsFunc(c.stores[use], isLocal)
		case *ast.CallExpr:
			idle = is(c.callee(outer), modulePath, "Set")
		}
		if !idle {
			return false
		}
	}
	return true
}

// wrapsInput picks grad.NewParameter(x.Detach()) for an input x, which is data and no weight.
func (c *checker) wrapsInput(built ast.Expr) bool {
	call, ok := built.(*ast.CallExpr)
	if !ok || !is(c.callee(call), gradPath, "NewParameter") {
		return false
	}
	for e := call.Args[0]; ; {
		inner, op := c.opCall(e)
		if op == nil || op.Name() != "Detach" && op.Name() != "Clone" {
			v, _ := c.variable(e).(*types.Var)
			return v != nil && v.Kind() == types.ParamVar && isTensor(v.Type())
		}
		method, ok := inner.Fun.(*ast.SelectorExpr)
		if !ok {
			return false
		}
		e = method.X
	}
}

// runsOnce reports whether node is given to a sync.Once, or stands in or after a test of something
// that passes assign, such as "if m.Head == nil".
func (s *passSearch) runsOnce(node ast.Node, body *ast.BlockStmt) bool {
	for inner := node; inner != body; inner = s.parent[inner] {
		switch outer := s.parent[inner].(type) {
		case *ast.CallExpr:
			if is(s.callee(outer), "sync", "Do") {
				return true
			}
		case *ast.IfStmt:
			if s.readsWritten(outer.Cond) {
				return true
			}
		case *ast.ForStmt:
			if outer.Cond != nil && s.readsWritten(outer.Cond) {
				return true
			}
		case *ast.BlockStmt:
			before := outer.List[:slices.Index(outer.List, inner.(ast.Stmt))]
			if slices.ContainsFunc(before, s.returnsIfBuilt) {
				return true
			}
		}
	}
	return false
}

func (s *passSearch) returnsIfBuilt(statement ast.Stmt) bool {
	test, ok := statement.(*ast.IfStmt)
	if !ok || len(test.Body.List) == 0 {
		return false
	}
	_, leaves := test.Body.List[len(test.Body.List)-1].(*ast.ReturnStmt)
	return leaves && s.readsWritten(test.Cond)
}

// readsWritten looks through one local variable, as in "layer, ok := m.ByName[name]".
func (s *passSearch) readsWritten(condition ast.Expr) bool {
	isWritten := func(e ast.Expr) bool { return s.written[s.holder(e)] }
	for node := range ast.Preorder(condition) {
		name, ok := node.(*ast.Ident)
		if !ok {
			continue
		}
		v := s.holder(name)
		isLocal := v != nil && v.Kind() == types.LocalVar
		if isWritten(name) || isLocal && slices.ContainsFunc(s.given[v], isWritten) {
			return true
		}
	}
	return false
}
