package cpu

import "github.com/strut/strut/internal/prim"

func (backend) Fuses(_ prim.Family, dtype prim.DType) bool { return dtype == prim.Float32 }
