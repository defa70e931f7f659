// Package vet is the analyzer behind strutvet. Each check has a file, and its
// tests are the comments in testdata. The checks share flow.go, moves.go,
// syntax.go and types.go.
package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

// Analyzer runs all the checks.
var Analyzer = &analysis.Analyzer{
	Name: "strutvet",
	Doc: `report mistakes in Strut models

It reports unknown, misspelt and misplaced nn tags; two fields with one key; a
module's tensor field with no tag; a constructor that returns a module without
module.Register; a layer or parameter built inside Forward; a layer captured by a
closure that a module stores; a scheduler that is never stepped; and an
out-of-place op whose result is dropped.

A comment //strutvet:ignore silences its line, or the whole file if it stands
before the package clause.`,
	Run: run,
}

const (
	root       = "github.com/strut/strut/"
	tensorPath = root + "tensor"
	gradPath   = root + "grad"
	optimPath  = root + "grad/optim"
	statePath  = root + "state"
	modulePath = root + "module"
	layersPath = root + "nnlayers"
)

// A checker checks one package.
type checker struct {
	*analysis.Pass
	functions map[*types.Func]*ast.FuncDecl
	ignored   map[line]bool
	effects   map[*ast.BlockStmt]effects
	judged    typeutil.Map // the types that checkInstances need not report
	moves
}

// A line with the number 0 is the whole file.
type line struct {
	file   *token.File
	number int
}

func run(pass *analysis.Pass) (any, error) {
	if !usesStrut(pass.Pkg, map[*types.Package]bool{}) {
		return nil, nil // the tag nn may mean something else there
	}
	c := &checker{
		Pass: pass, functions: map[*types.Func]*ast.FuncDecl{},
		ignored: map[line]bool{}, effects: map[*ast.BlockStmt]effects{},
	}
	for _, file := range pass.Files {
		c.readDirectives(file)
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil {
				c.functions[pass.TypesInfo.Defs[fn.Name].(*types.Func)] = fn
			}
		}
	}
	c.indexMoves()
	for _, file := range pass.Files {
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			switch node := node.(type) {
			case *ast.StructType:
				c.checkStruct(node)
			case *ast.FuncDecl:
				if node.Body != nil && !c.callersRegister(node) {
					c.checkConstructor(file, node.Type, node.Body)
				}
			case *ast.FuncLit:
				c.checkConstructor(file, node.Type, node.Body)
			case *ast.ExprStmt:
				c.checkDropped(node, stack)
			case *ast.DeferStmt:
				c.checkPostponed(node.Call, "defer")
			case *ast.GoStmt:
				c.checkPostponed(node.Call, "go")
			case *ast.CallExpr:
				c.checkScheduler(node, stack)
			}
			return true
		})
	}
	c.checkInstances()
	c.checkForwards()
	c.checkBuiltLayers(c.checkStoredClosures())
	return nil, nil
}

func usesStrut(pkg *types.Package, seen map[*types.Package]bool) bool {
	if strings.HasPrefix(pkg.Path(), root) {
		return true
	}
	seen[pkg] = true
	for _, imported := range pkg.Imports() {
		if !seen[imported] && usesStrut(imported, seen) {
			return true
		}
	}
	return false
}

func (c *checker) readDirectives(file *ast.File) {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if directive, _, _ := strings.Cut(comment.Text, " "); directive == "//strutvet:ignore" {
				at := c.lineOf(comment.Pos())
				if comment.Pos() < file.Package {
					at.number = 0
				}
				c.ignored[at] = true
			}
		}
	}
}

func (c *checker) lineOf(pos token.Pos) line {
	return line{c.Fset.File(pos), c.Fset.PositionFor(pos, false).Line}
}

func (c *checker) report(at ast.Node, fixes []analysis.SuggestedFix, format string, args ...any) {
	if l := c.lineOf(at.Pos()); !c.ignored[l] && !c.ignored[line{file: l.file}] {
		c.Report(analysis.Diagnostic{
			Pos: at.Pos(), End: at.End(),
			Message: fmt.Sprintf(format, args...), SuggestedFixes: fixes,
		})
	}
}

func fix(message string, edits ...analysis.TextEdit) analysis.SuggestedFix {
	return analysis.SuggestedFix{Message: message, TextEdits: edits}
}

func replace(from, to token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)}
}

func insert(at token.Pos, text string) analysis.TextEdit { return replace(at, at, text) }
