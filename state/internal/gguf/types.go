package gguf

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/state/internal/stored"
)

// A tensorType is one of ggml's. One that is not read has only its name.
type tensorType struct {
	name     string
	dtype    stored.DType
	encoding prim.Encoding
	fileType uint32 // general.file_type of a file that is mostly of this type
}

var tensorTypes = map[uint32]tensorType{
	0:  {"F32", stored.Float32, prim.Dense, 0},
	1:  {"F16", stored.Float16, prim.Dense, 1},
	2:  {"Q4_0", stored.Float32, prim.Q4_0, 2},
	3:  {"Q4_1", stored.Float32, prim.Q4_1, 3},
	6:  {"Q5_0", stored.Float32, prim.Q5_0, 8},
	7:  {"Q5_1", stored.Float32, prim.Q5_1, 9},
	8:  {"Q8_0", stored.Float32, prim.Q8_0, 7},
	12: {"Q4_K", stored.Float32, prim.Q4_K, 15},
	13: {"Q5_K", stored.Float32, prim.Q5_K, 17},
	14: {"Q6_K", stored.Float32, prim.Q6_K, 18},
	24: {name: "I8", dtype: stored.Int8},
	25: {name: "I16", dtype: stored.Int16},
	26: {name: "I32", dtype: stored.Int32},
	27: {name: "I64", dtype: stored.Int64},
	28: {name: "F64", dtype: stored.Float64},
	30: {"BF16", stored.BFloat16, prim.Dense, 32},

	9: {name: "Q8_1"}, 10: {name: "Q2_K"}, 11: {name: "Q3_K"}, 15: {name: "Q8_K"},
	16: {name: "IQ2_XXS"}, 17: {name: "IQ2_XS"}, 18: {name: "IQ3_XXS"}, 19: {name: "IQ1_S"},
	20: {name: "IQ4_NL"}, 21: {name: "IQ3_S"}, 22: {name: "IQ2_S"}, 23: {name: "IQ4_XS"},
	29: {name: "IQ1_M"}, 34: {name: "TQ1_0"}, 35: {name: "TQ2_0"}, 39: {name: "MXFP4"},
	40: {name: "NVFP4"}, 41: {name: "Q1_0"},
}

// typeOf returns the number of the type that holds o, if there is one.
func typeOf(o stored.Output) (uint32, bool) {
	for number, t := range tensorTypes {
		if t.encoding == o.Encoding && (t.dtype == o.DType || o.Encoding != prim.Dense) {
			return number, true
		}
	}
	return 0, false
}
