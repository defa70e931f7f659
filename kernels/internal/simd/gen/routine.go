package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/types"
	"path"
	"strings"
)

// A routine becomes one assembly function per path, and a Go function that calls the one in use.
// For "Exp" these are expAVX2, expAVX512 and expNEON; its twin expGo is written by hand.
type routine struct {
	// signature is the Go declaration without "func". Parameters are slices, pointers, int or
	// float32; the only result allowed is a float32.
	signature string
	// doc continues a sentence that starts with the routine's name.
	doc string
	// flush treats denormal inputs and results as zero on x86, where they can be a
	// hundred times slower.
	flush bool
	body  func()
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
		case typ == "float32":
			f.size = p.offset + 4
		default:
			f.size = p.offset + 8
		}
		return p
	}
	declared := expr.(*ast.FuncType)
	for _, field := range declared.Params.List {
		typ, align := types.ExprString(field.Type), 8
		if typ == "float32" {
			align = 4
		}
		for _, name := range field.Names {
			f.params = append(f.params, place(name.Name, typ, align))
		}
	}
	if declared.Results != nil {
		result := place("ret", "float32", 8)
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
	target, current, labels = m, r.frame(), 0
	r.body()
}

func goSource(g group) ([]byte, error) {
	var out bytes.Buffer
	pkg, simd := path.Dir(g.stem), ""
	fmt.Fprintf(&out, "%spackage %s\n\nimport (\n\"runtime\"\n", header, pkg)
	if pkg != "simd" {
		simd = "simd."
		out.WriteString("\n\"github.com/strut/strut/kernels/internal/simd\"\n")
	}
	out.WriteString(")\n")
	for _, r := range g.routines {
		r.writeDispatcher(&out, simd)
	}
	return format.Source(out.Bytes())
}

func (r routine) writeDispatcher(out *bytes.Buffer, simd string) {
	f := r.frame()
	fmt.Fprintf(out, "\n// %s %s\nfunc %s {\n",
		r.name(), strings.ReplaceAll(r.doc, "\n", "\n// "), r.signature)
	var names, slices, short []string
	for _, p := range f.params {
		names = append(names, p.name)
		if p.isSlice() {
			if slices = append(slices, p.name); len(slices) > 1 {
				short = append(short, fmt.Sprintf("len(%s) < len(%s)", p.name, slices[0]))
			}
		}
	}
	if len(short) > 0 {
		fmt.Fprintf(out, "if %s {\npanic(\"%s: an operand is shorter than %s\")\n}\n",
			strings.Join(short, " || "), r.name(), slices[0])
	}
	call := func(path string) string {
		text := fmt.Sprintf("%s(%s)", r.variant(path), strings.Join(names, ", "))
		if f.result != nil {
			return "return " + text
		}
		return text
	}
	paths := []struct{ arch, name string }{{"amd64", "AVX2"}, {"amd64", "AVX512"}, {"arm64", "NEON"}}
	for _, p := range paths {
		fmt.Fprintf(out, "if runtime.GOARCH == %q && %sPath() == %s%s {\n%s\n} else ",
			p.arch, simd, simd, p.name, call(p.name))
	}
	fmt.Fprintf(out, "{\n%s\n}\n}\n", call("Go"))
	for _, p := range paths {
		fmt.Fprintf(out, "\n//go:noescape\nfunc %s%s\n", r.variant(p.name), r.funcType())
	}
}
