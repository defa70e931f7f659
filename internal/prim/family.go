package prim

// A Family names one of the optional interfaces of fused kernels, such as SoftmaxKernels.
type Family interface{ family() }

// FamilyOf is the Family of the interface K. A back end tells families apart with a type switch.
type FamilyOf[K any] struct{}

func (FamilyOf[K]) family() {}
