package kernels

import (
	"fmt"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/quant"
	"github.com/strut/strut/kernels/internal/simd"
)

// DescribeCPU says which instructions the CPU back end uses.
func DescribeCPU() []prim.Fact {
	bfloat16 := "widened to float32"
	if gemm.MultipliesPairs() {
		bfloat16 = "avx512bf16"
	}
	return []prim.Fact{
		{Name: "SIMD path", Value: fmt.Sprintf("%v, of %v", simd.Path(), simd.Paths())},
		{Name: "Quantized path", Value: quant.Path()},
		{Name: "bfloat16 path", Value: bfloat16},
	}
}
