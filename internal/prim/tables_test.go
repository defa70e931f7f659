package prim

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func checkNames[Code interface {
	~uint8
	fmt.Stringer
}](t *testing.T, count Code) {
	seen := map[string]bool{"": true}
	for code := Code(0); code < count; code++ {
		if seen[code.String()] {
			t.Errorf("%T %d needs a row with a name of its own, not %q", code, uint8(code), code)
		}
		seen[code.String()] = true
	}
}

func TestEveryCodeHasARow(t *testing.T) {
	checkNames(t, DTypeCount)
	checkNames(t, UnaryOpCount)
	checkNames(t, BinaryOpCount)
	checkNames(t, ReduceOpCount)
	checkNames(t, DistributionCount)
}

// The rule must also hold for dtypes that the table may gain.
func TestPromotionIsPyTorchs(t *testing.T) {
	table := slices.Clone(dtypes[:])
	for _, more := range []dtypeFacts{
		{name: "complex128", size: 16, kind: Complexes}, {name: "complex64", size: 8, kind: Complexes},
		{name: "int16", size: 2, kind: Signed}, {name: "int8", size: 1, kind: Signed},
	} {
		if _, ok := DTypeNamed(more.name); !ok {
			table = append(table, more)
		}
	}
	named := map[string]dtypeFacts{}
	for _, d := range table {
		named[d.name] = d
	}
	for _, c := range [][3]string{
		{"uint8", "int8", "int16"}, {"uint8", "int16", "int16"}, {"uint8", "int32", "int32"},
		{"int8", "int64", "int64"}, {"bool", "uint8", "uint8"}, {"bool", "int8", "int8"},
		{"bool", "bool", "bool"}, {"int64", "float16", "float16"}, {"int16", "bfloat16", "bfloat16"},
		{"float16", "bfloat16", "float32"}, {"float16", "float64", "float64"},
		{"float32", "complex64", "complex64"}, {"float64", "complex64", "complex128"},
		{"bfloat16", "complex64", "complex64"}, {"int64", "complex64", "complex64"},
		{"complex64", "complex128", "complex128"},
	} {
		a, b := named[c[0]], named[c[1]]
		ab, ba := table[smallestHolding(table, a, b)].name, table[smallestHolding(table, b, a)].name
		if ab != c[2] || ba != c[2] {
			t.Errorf("%s and %s give %s and, swapped, %s; want %s", c[0], c[1], ab, ba, c[2])
		}
	}
}

func TestLimits(t *testing.T) {
	for d, want := range map[DType][2]int64{
		Bool: {0, 1}, Uint8: {0, math.MaxUint8},
		Int32: {math.MinInt32, math.MaxInt32}, Int64: {math.MinInt64, math.MaxInt64},
	} {
		if low, high := d.Limits(); low != want[0] || high != want[1] {
			t.Errorf("%v goes from %d to %d, want %d", d, low, high, want)
		}
	}
}
