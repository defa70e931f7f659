//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

// isDepthwise reports whether each channel has its own filter or a few, too few for a product.
func (c convolution) isDepthwise() bool {
	const mostFilters = 8
	return c.filters.Shape[2] == 1 && c.filters.Shape[1] <= mostFilters
}

// byFilter returns v [batch, out, height, width] as [batch, filters of a channel, in, height,
// width].
func (c convolution) byFilter(v prim.View) prim.View {
	return permuted(split(v, 1, c.groups()), 0, 2, 1, 3, 4)
}

func (d *device) depthwiseArgs(c convolution) *convolutionArgs {
	args := c.args()
	args.x, args.y = d.images(split(c.x, 1, 1)), d.images(c.byFilter(c.y))
	return args
}

// depthwiseWeight binds a copy of the filters in which neighbouring threads read neighbours.
func (d *device) depthwiseWeight(c convolution) images {
	channelsLast := permuted(c.filters, 2, 1, 3, 4, 0)
	if !channelsLast.Contiguous {
		channelsLast = d.copied(channelsLast, channelsLast.DType)
	}
	return d.images(permuted(channelsLast, 0, 1, 4, 2, 3))
}

func (d *device) depthwise(c convolution, bias prim.View) {
	args := d.depthwiseArgs(c)
	args.weight = d.depthwiseWeight(c)
	if bias.Present() {
		args.bias = d.images(c.byFilter(perChannel(bias)))
	}
	launch(d, c.kernel("depthwise"), threadEach(args.y.packs()), args)
}

func (d *device) depthwiseInputGrad(c convolution) {
	args := d.depthwiseArgs(c)
	args.weight = d.depthwiseWeight(c)
	launch(d, c.kernel("depthwise_input_grad"), threadEach(args.x.packs()), args)
}

// depthwiseWeightGrad sums over runs of pixels, and then over the runs.
func (d *device) depthwiseWeightGrad(c convolution) {
	const shortestRun, mostPartialSums = 32, 32 * busyThreads
	args, s := d.depthwiseArgs(c), c.filters.Shape
	args.run = max(ceilDiv(c.pixels(), max(mostPartialSums/c.filters.Numel, 1)), shortestRun)
	runs := ceilDiv(c.pixels(), args.run)
	partial := d.temporary(c.x.DType.Compute(), runs, s[0]*s[1], s[3], s[4])
	args.weight = d.images(c.byFilter(partial))
	launch(d, c.kernel("depthwise_weight_grad"), threadEach(args.weight.packs()), args)
	sums := d.roomForSums(c.filters, false)
	d.reduce(prim.Sum, reshaped(sums, 1, sums.Numel), reshaped(partial, runs, sums.Numel))
	d.copyIfApart(c.filters, sums)
}
