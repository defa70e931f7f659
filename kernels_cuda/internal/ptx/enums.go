package ptx

import (
	"fmt"
	"strings"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
)

// realCount leaves out the complex dtypes, which come last. Kernels see only their parts.
const realCount = prim.Complex64

// Enums returns the text of src/enums.cuh, which repeats the tables of internal/prim for CUDA.
func Enums() string {
	var text strings.Builder
	text.WriteString("// Code generated from internal/prim by \"make cuda-ptx\". DO NOT EDIT.\n#pragma once\n")
	writeEnum(&text, "DType", realCount)
	writeEnum(&text, "UnaryOp", prim.UnaryOpCount)
	writeEnum(&text, "BinaryOp", prim.BinaryOpCount)
	writeEnum(&text, "ReduceOp", prim.ReduceOpCount)
	writeEnum(&text, "Distribution", prim.DistributionCount)
	writeFact(&text, "DType compute_type(DType code)", realCount, prim.DType.Compute)
	writeFact(&text, "bool compares(BinaryOp code)", prim.BinaryOpCount, prim.BinaryOp.Compares)
	return text.String()
}

// A code is a member of one of prim's enums.
type code interface {
	constraints.Unsigned
	fmt.Stringer
}

// inCUDA spells a code or a bool as the sources do. Codes start with a capital: Bfloat16, GELU.
func inCUDA(value any) string {
	name := fmt.Sprint(value)
	if _, isCode := value.(fmt.Stringer); !isCode || name == "" {
		return name
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

func writeEnum[C code](text *strings.Builder, name string, count C) {
	fmt.Fprintf(text, "\nenum %s : i64 {\n", name)
	for c := C(0); c < count; c++ {
		fmt.Fprintf(text, "  %s,\n", inCUDA(c))
	}
	text.WriteString("};\n")
}

// writeFact writes a column of a table as a function.
func writeFact[C code, Fact any](
	text *strings.Builder, signature string, count C, fact func(C) Fact,
) {
	fmt.Fprintf(text, "\nDEVICE %s {\n  switch (code) {\n", signature)
	for c := C(0); c < count; c++ {
		fmt.Fprintf(text, "    case %s: return %s;\n", inCUDA(c), inCUDA(fact(c)))
	}
	text.WriteString("    default: no_kernel();\n  }\n}\n")
}
