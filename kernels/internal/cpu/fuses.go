package cpu

import "github.com/strut/strut/internal/prim"

func (backend) Fuses(family prim.Family, dtype prim.DType) bool {
	switch family.(type) {
	case prim.FamilyOf[prim.SoftmaxKernels], prim.FamilyOf[prim.CrossEntropyKernels],
		prim.FamilyOf[prim.NormKernels], prim.FamilyOf[prim.GroupNormKernels]:
		return dtype.IsFloat()
	case prim.FamilyOf[prim.ConvKernels]:
		return dtype.IsFloat()
	case prim.FamilyOf[prim.AttentionKernels], prim.FamilyOf[prim.RotationKernels]:
		return dtype.Compute() == prim.Float32
	case prim.FamilyOf[prim.IntegerProductKernels]:
		return dtype.Is(prim.Integers)
	}
	return dtype == prim.Float32
}
