package tensor

// This file is the three ops of a convolution as matrix products, for back ends and dtypes without
// a fused kernel. They work on unmarked tensors, so that the large matrix of patches is never
// saved, and free it at once.

// byGroup returns the view [groups, batch, height, width, ..., channels/groups] of t
// [batch, channels, height, width, ...].
func (c convolution) byGroup(t *Tensor) *Tensor {
	return t.Unflatten(1, c.groups, t.Size(1)/c.groups).MoveDim(2, -1).Transpose(0, 1)
}

// pixelRows reshapes a result of byGroup to one matrix for each group, with a row for each pixel.
func pixelRows(t *Tensor) *Tensor {
	return t.Reshape(t.Size(0), product(t.shape()[1:4]), product(t.shape()[4:]))
}

// filters returns the view [groups, out/groups, rows, columns, in/groups] of a weight.
func (c convolution) filters(weight *Tensor) *Tensor {
	return weight.Unflatten(0, c.groups, -1).MoveDim(2, -1)
}

// patches returns a temporary with a row for each output pixel, of the taps that it reads.
func (c convolution) patches(x *Tensor) *Tensor {
	padded := x.paddedFor(c.window, c.yShape[2:], 0)
	defer release(padded)
	return pixelRows(c.byGroup(padded.taps(c.window, c.yShape[2:])).Clone())
}

// fillFromTemporary copies into t a matrix product that holds its elements in order.
func (t *Tensor) fillFromTemporary(matrices *Tensor) {
	t.backend().Copy(t.operand(), matrices.View(t.shape()...).operand())
	release(matrices)
}

func (c convolution) composeOutput(y, x, weight *Tensor) {
	patches := c.patches(x)
	defer release(patches)
	c.byGroup(y).fillFromTemporary(patches.matMul(c.filters(weight).Flatten(2, 4).T()))
}

func (c convolution) composeWeight(weight, x, y *Tensor) {
	patches := c.patches(x)
	defer release(patches)
	c.filters(weight).fillFromTemporary(pixelRows(c.byGroup(y)).T().matMul(patches))
}

func (c convolution) composeInput(x, y, weight *Tensor) {
	if y.DType() == Float16 { // the patches are the terms of sums, and may vanish or overflow
		y, weight = y.wide(), weight.wide()
		defer release(y, weight)
	}
	patches := pixelRows(c.byGroup(y)).matMul(c.filters(weight).Flatten(2, 4))
	sums, inside := x.wide().roomForTaps(c.window, c.yShape[2:], 0)
	defer release(patches, sums)
	to := c.byGroup(sums.taps(c.window, c.yShape[2:]))
	from := patches.View(to.shape()...)
	// Windows overlap, but the places of one tap do not.
	for row := range c.window.Size[0] {
		for column := range c.window.Size[1] {
			to.Select(4, row).Select(4, column).AddInPlace(from.Select(4, row).Select(4, column))
		}
	}
	x.backend().Copy(x.operand(), inside.operand())
}
