package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

const (
	builtEachPass = "%s builds a layer or parameter inside Forward, so each pass starts from a new one " +
		"and nothing is learned; build it in the constructor and keep it in a field"
	builtOutOfSight = "%s builds a layer or parameter inside Forward and keeps it where no walk sees it, " +
		"so it is neither trained nor saved; build it in the constructor and keep it in a field"
)

// A passSearch goes through the code that forward passes run.
type passSearch struct {
	*checker
	written  map[*types.Var]bool // the holders that passes assign to
	seen     map[visit]bool
	reported map[ast.Expr]bool
}

type visit struct {
	body *ast.BlockStmt
	once bool // it runs only until something is built
}

// checkBuiltLayers reports a layer or parameter that is built in a Forward method, in one of the
// stored closures, or in a function of this package that those use.
func (c *checker) checkBuiltLayers(closures []*ast.BlockStmt) {
	s := passSearch{
		checker: c, written: map[*types.Var]bool{},
		seen: map[visit]bool{}, reported: map[ast.Expr]bool{},
	}
	var passes []*types.Func
	for fn := range c.functions {
		if runsInPass(fn) {
			passes = append(passes, fn)
		}
	}
	slices.SortFunc(passes, func(a, b *types.Func) int { return int(a.Pos() - b.Pos()) })
	for fn := range c.reachable(passes, func(fn *types.Func) bool { return !isConstructor(fn) }) {
		if decl := c.functions[fn]; decl != nil && !isConstructor(fn) {
			s.noteWrites(decl.Body)
		}
	}
	for _, fn := range passes {
		s.search(visit{body: c.functions[fn].Body})
	}
	for _, body := range closures {
		s.noteWrites(body)
		s.search(visit{body: body})
	}
}

// runsInPass picks a Forward, and a module's exported methods from tensors to tensors, such as
// Encode or a parametrization's Apply.
func runsInPass(fn *types.Func) bool {
	signature := fn.Signature()
	if signature.Recv() == nil {
		return false
	}
	ofModule := isModule(pointee(signature.Recv().Type()))
	computes := anyOf(signature.Results(), holdsTensor) && !anyOf(signature.Results(), learns)
	if isForward(fn) {
		return ofModule || computes
	}
	return ofModule && computes && fn.Exported() && anyOf(signature.Params(), isTensor)
}

func (s *passSearch) noteWrites(body *ast.BlockStmt) {
	for node := range ast.Preorder(body) {
		if assignment, ok := node.(*ast.AssignStmt); ok {
			for _, target := range assignment.Lhs {
				if v := s.holder(target); v != nil && (v.IsField() || !within(v.Pos(), body)) {
					s.written[v] = true
				}
			}
		}
	}
}

func (s *passSearch) search(v visit) {
	if s.seen[v] {
		return
	}
	s.seen[v] = true
	ast.Inspect(v.body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			if s.buildsLayer(node, map[ast.Node]bool{}) && !s.keepsWhatItBuilds(node) {
				s.judge(node, node.Fun, v)
				return false
			}
		case *ast.CompositeLit:
			if s.buildsOwnState(node) {
				s.judge(node, node.Type, v)
				return false
			}
		case *ast.Ident:
			fn, _ := s.named(node).(*types.Func)
			if decl := s.functions[fn]; decl != nil {
				s.search(visit{decl.Body, v.once || s.runsOnce(node, v.body)})
			}
		}
		return true
	})
}

// keepsWhatItBuilds picks a method such as m.head(), which may build a layer the first time and
// return that one later. It is judged by its body.
func (s *passSearch) keepsWhatItBuilds(call *ast.CallExpr) bool {
	decl := s.functions[s.callee(call)]
	if decl == nil || isConstructor(s.callee(call)) {
		return false
	}
	for inner := range calls(decl.Body) {
		if s.buildsLayer(inner, map[ast.Node]bool{}) && len(s.fieldsKeeping(inner, decl.Body)) > 0 {
			return true
		}
	}
	return false
}

// judge reports what is built, under the name of its constructor or type.
func (s *passSearch) judge(built, name ast.Expr, v visit) {
	fields := s.fieldsKeeping(built, v.body)
	once := v.once || s.runsOnce(built, v.body)
	problem := builtEachPass
	switch {
	case s.reported[built] || s.isTrainedIn(built, v.body):
		return
	case len(fields) == 0 && (s.isNeverRun(built, v.body) || s.wrapsInput(built)):
		return
	case len(fields) > 0 && isParameter(s.TypesInfo.TypeOf(built)):
		return // checkForwards reports it
	case once && slices.ContainsFunc(fields, s.isWalked):
		return // an optimizer that was made before it refuses to step
	case once:
		problem = builtOutOfSight
	}
	s.reported[built] = true
	s.report(built, nil, problem, types.ExprString(name))
}

// buildsOwnState picks the literal of a module with a buffer or a stream, which no call makes new.
func (c *checker) buildsOwnState(node ast.Node) bool {
	literal, ok := node.(*ast.CompositeLit)
	return ok && literal.Type != nil && isModule(c.TypesInfo.TypeOf(literal)) &&
		ownsState(c.TypesInfo.TypeOf(literal))
}

// buildsLayer reports whether call returns a new layer or parameter. It reads the functions of this
// package, and goes by the names and types of the others.
func (c *checker) buildsLayer(call *ast.CallExpr, open map[ast.Node]bool) bool {
	if open[call] || c.TypesInfo.Types[call.Fun].IsType() || !c.valueLearns(call) {
		return false
	}
	open[call] = true
	return c.isBuilder(call.Fun, call, open)
}

func (c *checker) isBuilder(fn ast.Expr, call *ast.CallExpr, open map[ast.Node]bool) bool {
	bodyBuilds := func(body *ast.BlockStmt) bool {
		for node := range ast.Preorder(body) {
			if inner, ok := node.(*ast.CallExpr); ok && c.buildsLayer(inner, open) || c.buildsOwnState(node) {
				return true
			}
		}
		return false
	}
	if literal, ok := fn.(*ast.FuncLit); ok {
		return bodyBuilds(literal.Body)
	}
	switch object := c.named(fn).(type) {
	case *types.Func:
		if decl := c.functions[object]; decl != nil {
			return bodyBuilds(decl.Body)
		}
		return c.looksLikeBuilder(object, call)
	case *types.Var:
		if len(c.given[object]) == 0 {
			return saysBuild(object.Name())
		}
		return slices.ContainsFunc(c.given[object], func(value ast.Expr) bool {
			first := !open[value]
			open[value] = true
			return first && c.isBuilder(value, call, open)
		})
	}
	return false
}

func (c *checker) looksLikeBuilder(fn *types.Func, call *ast.CallExpr) bool {
	signature := fn.Signature()
	isLayer := func(t types.Type) bool {
		core, _ := describe(t)
		return isModule(core) || isLayerInterface(core) || isParameter(t)
	}
	switch {
	case is(fn, modulePath, "Clone"):
		return !c.freezes(enclosing[*ast.FuncDecl](c, call))
	case fn.Pkg() == nil || fn.Pkg().Path() == modulePath || !anyOf(signature.Results(), isLayer):
		return false
	case signature.Recv() != nil:
		return saysBuild(fn.Name())
	case fn.Pkg().Path() == layersPath: // NewSequential only holds what it is given
		return typeHolds(signature.Results().At(0).Type(), ownsState) &&
			!c.isNormWithoutWeights(fn, call)
	case slices.ContainsFunc(call.Args, c.valueLearns): // it may only wrap or pick
		return false
	}
	// A function that takes nothing, or only names, may be a getter.
	isSetting := func(t types.Type) bool { return !types.Identical(t, types.Typ[types.String]) }
	return saysBuild(fn.Name()) || isLibrary(fn.Pkg()) || anyOf(signature.Params(), isSetting)
}

func saysBuild(name string) bool {
	return slices.ContainsFunc([]string{"new", "make", "build", "create"}, func(verb string) bool {
		return strings.HasPrefix(strings.ToLower(name), verb)
	})
}

func (c *checker) isNormWithoutWeights(fn *types.Func, call *ast.CallExpr) bool {
	return !strings.HasPrefix(fn.Name(), "NewBatchNorm") && c.callsAny(call, "NoAffine")
}

// freezes reports whether decl shows that it wants no gradient, as from a snapshot of a layer.
func (c *checker) freezes(decl *ast.FuncDecl) bool {
	return decl != nil && c.callsAny(decl, "Without", "Infer", "Detach", "Freeze", "Eval", "PinEval")
}

// callsAny reports whether node calls a function of Strut's with one of the names.
func (c *checker) callsAny(node ast.Node, names ...string) bool {
	for call := range calls(node) {
		if fn := c.callee(call); fn != nil && slices.Contains(names, fn.Name()) &&
			strings.HasPrefix(fn.Pkg().Path(), root) {
			return true
		}
	}
	return false
}
