package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"regexp"
	"strings"
)

// A routine becomes one assembly function per path, and a Go function that calls the one in use.
// For "Exp" these are expAVX2, expAVX512 and expNEON; its twin expGo is written by hand.
type routine struct {
	// signature is the Go declaration without "func". Parameters are slices, pointers, int or
	// floats; the only result allowed is a float. With the type T in it, as in "Sum(x []T) T", the
	// routine is generic, and is translated for float32 and for float64.
	signature string
	// doc continues a sentence that starts with the routine's name.
	doc string
	// flush treats denormal inputs and results as zero on x86, where they can be a
	// hundred times slower.
	flush bool
	// double gives lanes of 64 bits to a routine that is not generic.
	double bool
	// wholeVectors has the twin do the elements after the last whole vector.
	wholeVectors bool
	body         func()
}

var typeParameter = regexp.MustCompile(`\bT\b`)

func (r routine) isGeneric() bool { return typeParameter.MatchString(r.signature) }

// instances returns r itself, or a generic r in each precision. Float64 never flushes denormals.
func (r routine) instances() []routine {
	if !r.isGeneric() {
		return []routine{r}
	}
	narrow, wide := r, r
	narrow.signature = typeParameter.ReplaceAllString(r.signature, "float32")
	wide.signature = r.name() + "64" + typeParameter.ReplaceAllString(r.funcType(), "float64")
	wide.double, wide.flush = true, false
	return []routine{narrow, wide}
}

type parameter struct {
	name, typ string
	offset    int
}

func (p parameter) isSlice() bool { return strings.HasPrefix(p.typ, "[]") }

// A frame is the stack layout of a routine's parameters and result.
type frame struct {
	params []parameter
	result *parameter
	size   int
}

func (r routine) name() string { return r.signature[:strings.Index(r.signature, "(")] }

// funcType is the signature without the name.
func (r routine) funcType() string { return r.signature[len(r.name()):] }

func (r routine) variant(path string) string {
	return strings.ToLower(r.name()[:1]) + r.name()[1:] + path
}

func (r routine) frame() frame {
	expr, err := parser.ParseExpr("func" + r.funcType())
	if err != nil {
		panic(fmt.Errorf("signature %s: %w", r.signature, err))
	}
	var f frame
	place := func(name, typ string, align int) parameter {
		p := parameter{name, typ, (f.size + align - 1) / align * align}
		switch {
		case p.isSlice():
			f.size = p.offset + 24
		case typ == "float32" || typ == "uint32":
			f.size = p.offset + 4
		default:
			f.size = p.offset + 8
		}
		return p
	}
	declared := expr.(*ast.FuncType)
	for _, field := range declared.Params.List {
		typ, align := types.ExprString(field.Type), 8
		if typ == "float32" || typ == "uint32" {
			align = 4
		}
		for _, name := range field.Names {
			f.params = append(f.params, place(name.Name, typ, align))
		}
	}
	if declared.Results != nil {
		result := place("ret", types.ExprString(declared.Results.List[0].Type), 8)
		f.result = &result
	}
	return f
}

func (f frame) param(name string) parameter {
	for _, p := range f.params {
		if p.name == name {
			return p
		}
	}
	panic("no parameter " + name)
}

// translate runs the routine's description on one machine.
func (r routine) translate(m machine) {
	target, current, double, labels = m, r.frame(), r.double, 0
	r.body()
}
