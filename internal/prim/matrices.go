package prim

// Transposed returns the batch of matrices v [batch, rows, columns] as [batch, columns, rows].
func Transposed(v View) View {
	shape := []int{v.Shape[0], v.Shape[2], v.Shape[1]}
	strides := []int{v.Strides[0], v.Strides[2], v.Strides[1]}
	return v.With(LayoutOf(shape, strides, v.Offset))
}

// IntegerProductKernels multiply matrices of one integer dtype.
type IntegerProductKernels interface {
	// IntegerMatMul sets dst to a·b, for operands as in MatMul that are not empty. It wraps around.
	IntegerMatMul(dst, a, b View)
}
