package ptx

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/prim"
)

func source(t *testing.T, file string) string {
	text, err := os.ReadFile("../../src/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestEnumsAreCurrent(t *testing.T) {
	if source(t, "enums.cuh") != Enums() {
		t.Error(`the tables of internal/prim have changed: run "make cuda-ptx"`)
	}
}

func TestFormulasHaveTheirLimitsOnCUDA(t *testing.T) {
	limits := fmt.Sprintf("MaxTerms = %d, MaxSlots = %d,", prim.MaxTerms, prim.MaxSlots)
	if !strings.Contains(source(t, "formula.cu"), limits) {
		t.Errorf("formula.cu must say %s", limits)
	}
}

var comment = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`)

// needCase reports c unless one of the functions in file has a case for it.
func needCase(t *testing.T, c any, dtype prim.DType, file string, functions ...string) {
	t.Helper()
	text := comment.ReplaceAllString(source(t, file), "")
	if !slices.ContainsFunc(functions, func(function string) bool {
		definition := regexp.MustCompile(`(?m)^\S.* ` + function + `\(.*\{\n(?s:.*?)\n\}`)
		return strings.Contains(definition.FindString(text), "case "+inCUDA(c)+":")
	}) {
		t.Errorf(`CUDA has no kernel for %v on %v: add "case %s:" to %s in %s`,
			c, dtype, inCUDA(c), strings.Join(functions, " or "), file)
	}
}

// With no compiler at hand, this reads the sources. TestEmbeddedPTXIsCurrent ties them to the PTX.
func TestEveryDTypeAndOpHasAKernel(t *testing.T) {
	for _, dtype := range prim.DTypes(prim.Ordered) {
		needCase(t, dtype, dtype, "numbers.cuh", "with_stored")
		in := "_" + dtype.Compute().String()
		if dtype.IsFloat() {
			in = "_float"
		}
		for op := range prim.UnaryOpCount {
			if op.Takes(dtype) {
				needCase(t, op, dtype, "functions.cuh", "unary_any", "unary"+in)
			}
		}
		for op := range prim.BinaryOpCount {
			if op.Takes(dtype) && op.Compares() {
				needCase(t, op, dtype, "functions.cuh", "compare")
			} else if op.Takes(dtype) {
				needCase(t, op, dtype, "functions.cuh", "binary_any", "binary"+in)
			}
		}
		for op := range prim.ReduceOpCount {
			if op.Takes(dtype) {
				needCase(t, op, dtype, "reduce.cu", "identity")
				needCase(t, op, dtype, "reduce.cu", "term")
				needCase(t, op, dtype, "reduce.cu", "join")
			}
		}
		for distribution := range prim.DistributionCount {
			if distribution.Fills(dtype) {
				needCase(t, distribution, dtype, "random.cu", "draw"+in)
			}
		}
	}
}
