package main

import (
	"bytes"
	"fmt"
	"go/format"
	"path"
	"strings"
)

var paths = []struct{ arch, name string }{{"amd64", "AVX2"}, {"amd64", "AVX512"}, {"arm64", "NEON"}}

// goSource writes the Go functions that choose among the paths.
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
		r.writeDeclarations(&out)
	}
	return format.Source(out.Bytes())
}

func (r routine) writeDispatcher(out *bytes.Buffer, simd string) {
	constraint := ""
	if r.isGeneric() {
		constraint = "[T " + simd + "Float]"
	}
	fmt.Fprintf(out, "\n// %s %s\nfunc %[1]s%[3]s%[4]s {\n",
		r.name(), strings.ReplaceAll(r.doc, "\n", "\n// "), constraint, r.funcType())
	first := r.writeLengthCheck(out)
	if r.wholeVectors {
		out.WriteString("done := 0\n")
	}
	for _, instance := range r.instances() {
		for _, p := range paths {
			fmt.Fprintf(out, "if runtime.GOARCH == %q && %sPath() == %[2]s%s", p.arch, simd, p.name)
			if r.isGeneric() && !instance.double {
				fmt.Fprintf(out, " && %sIs32[T]()", simd)
			}
			fmt.Fprintf(out, " {\n%s\n", r.call(instance, p.name, simd))
			if r.wholeVectors {
				width := simd + "Lanes()"
				if instance.double {
					width += "/2"
				}
				fmt.Fprintf(out, "done = len(%s) &^ (%s - 1)\n", first, width)
			}
			out.WriteString("} else ")
		}
	}
	if r.wholeVectors {
		out.Truncate(out.Len() - len(" else "))
		fmt.Fprintf(out, "\n%s\n}\n", r.call(r, "Go", simd))
		return
	}
	fmt.Fprintf(out, "{\n%s\n}\n}\n", r.call(r, "Go", simd))
}

// writeLengthCheck returns the name of the first slice, whose length the others must have.
func (r routine) writeLengthCheck(out *bytes.Buffer) (first string) {
	var short []string
	for _, p := range r.frame().params {
		if p.isSlice() && first == "" {
			first = p.name
		} else if p.isSlice() {
			short = append(short, fmt.Sprintf("len(%s) < len(%s)", p.name, first))
		}
	}
	if len(short) > 0 {
		fmt.Fprintf(out, "if %s {\npanic(\"%s: an operand is shorter than %s\")\n}\n",
			strings.Join(short, " || "), r.name(), first)
	}
	return first
}

// call is the statement that hands r's parameters on to a variant of one of its instances.
func (r routine) call(instance routine, path, simd string) string {
	from, to := r.frame(), instance.frame()
	var args []string
	for i, p := range from.params {
		switch typ := to.params[i].typ; {
		case path == "Go" && r.wholeVectors && p.isSlice():
			args = append(args, p.name+"[done:]")
		case typ == p.typ:
			args = append(args, p.name)
		case p.isSlice():
			args = append(args, fmt.Sprintf("%sRetype[%s](%s)", simd, typ[len("[]"):], p.name))
		default:
			args = append(args, fmt.Sprintf("%s(%s)", typ, p.name))
		}
	}
	text := fmt.Sprintf("%s(%s)", instance.variant(path), strings.Join(args, ", "))
	switch {
	case from.result == nil:
		return text
	case from.result.typ != to.result.typ:
		return "return T(" + text + ")"
	}
	return "return " + text
}

func (r routine) writeDeclarations(out *bytes.Buffer) {
	for _, instance := range r.instances() {
		for _, p := range paths {
			fmt.Fprintf(out, "\n//go:noescape\nfunc %s%s\n",
				instance.variant(p.name), instance.funcType())
		}
	}
}
