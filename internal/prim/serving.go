package prim

// A Weight is the weight of a product.
type Weight struct {
	View
	// Packed says that the Memory is from PackWeight. Only the shape of the Layout counts then.
	Packed bool
}

// A WeightPacker rearranges a weight for its own products, which then give the same bits sooner.
type WeightPacker interface {
	// PackWeight returns a rearranged copy of weight, whose memory the caller then lets go of.
	PackWeight(weight View) *Memory
	// UnpackWeight fills weight from such a copy, which the caller then lets go of.
	UnpackWeight(weight View, packed *Memory)
}

// An Epilogue is what a kernel does to its result before that leaves the cache, in this order.
// It gives the same bits as the separate kernels.
type Epilogue struct {
	Norm     *BatchNorm // or nil
	Residual View       // is added, if present; it has the shape of the result
	// Activation comes last if Activates is set.
	Activation UnaryOp
	Activates  bool
}

// ServingKernels are products for passes that record nothing.
type ServingKernels interface {
	WeightPacker
	// PacksFilters reports whether ConvThen would take this weight packed.
	PacksFilters(weight *Layout, groups int, window Window) bool
	// ConvThen is ConvKernels.Conv and an epilogue.
	ConvThen(y, x View, weight Weight, bias View, window Window, then Epilogue)
	// MatMulThen is a back end's MatMul for a batch of one, and an epilogue without a Norm.
	MatMulThen(dst, a, b, bias View, then Epilogue)
	// LinearBlocksThen is BlockMultiplier.LinearBlocks, and an epilogue that has no Norm and is
	// contiguous.
	LinearBlocksThen(dst, x View, weight Blocks, bias View, then Epilogue)
}
