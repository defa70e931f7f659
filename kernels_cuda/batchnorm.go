//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var (
	_ prim.BatchNormKernels     = (*device)(nil)
	_ prim.RunningMomentsKernel = (*device)(nil)
)

// batchNorm is BatchNorm of batchnorm.cu.
type batchNorm struct {
	sweep
	partial                                      uint64
	merges                                       int
	x, dy, out                                   channelOperand
	mean, variance, weight, bias                 channelVector
	runningMean, runningVariance, dWeight, dBias channelVector
	eps, momentum, count                         float64
}

// sweep is Sweep of batchnorm.cu.
type sweep struct {
	space
	across, channels     int
	lanes, tiles         int
	items, chunk, chunks int
}

// channelOperand is Channels of batchnorm.cu.
type channelOperand struct {
	operand
	stride int
}

// channelVector is Vector of batchnorm.cu.
type channelVector struct {
	address     uint64
	dtype, step int
}

func (d *device) channelVector(v prim.View) channelVector {
	if !v.Present() {
		return channelVector{}
	}
	return channelVector{d.address(v), int(v.DType), v.Strides[0]}
}

// batchNormArgs binds x, and dy and out if they are present, for a sweep that follows x in memory.
func (d *device) batchNormArgs(x, dy, out prim.View, norm prim.BatchNorm) *batchNorm {
	args := &batchNorm{
		mean: d.channelVector(norm.Mean), variance: d.channelVector(norm.Variance),
		weight: d.channelVector(norm.Weight), bias: d.channelVector(norm.Bias),
		eps: norm.Eps, count: float64(x.Numel / x.Shape[1]),
	}
	args.channels, args.across = x.Shape[1], flag(x.Shape[1] > 1 && x.Strides[1] == 1)
	operands := []*channelOperand{&args.x, &args.dy, &args.out}
	var bindings []binding
	for n, v := range []prim.View{x, dy, out} {
		if !v.Present() {
			continue
		}
		if operands[n].stride = v.Strides[1]; args.across == 0 {
			v = sliced(v, 1, 0, 1)
		}
		bindings = append(bindings, binding{&operands[n].operand, v})
	}
	if args.across == 1 {
		const mostLanes = 8
		args.space = d.along(1, bindings...)
		args.lanes = min(ceilPowerOfTwo(args.packs()), mostLanes)
		args.tiles, args.items = ceilDiv(args.packs(), args.lanes), args.lines
		return args
	}
	args.space = d.elementwise(bindings...)
	args.lanes, args.tiles, args.items = 1, args.channels, args.lines*args.packs()
	for _, o := range operands {
		o.packed &= flag(args.channels == 1 || o.stride%width == 0)
	}
	return args
}

// divide cuts the items into chunks, of which each thread gets at least so many.
func (s *sweep) divide(fewest int) grid {
	threads := min(max(ceilPowerOfTwo(s.items*s.lanes), warp), maxThreads)
	each := min(max(s.items*s.lanes*s.tiles/(2*busyThreads), fewest), mostPacks)
	s.chunk = each * threads / s.lanes
	s.chunks = ceilDiv(s.items, s.chunk)
	return grid{s.tiles * s.chunks, threads}
}

// mapChannels runs a kernel that writes out.
func (d *device) mapChannels(name string, args *batchNorm) {
	const fewest = 4 // to repay looking up the channels' vectors
	launch(d, typed("batchnorm", name, prim.DType(args.x.dtype)), args.divide(fewest), args)
}

// totalChannels runs a kernel that sums over each channel.
func (d *device) totalChannels(name string, args *batchNorm) {
	const mostInOneLaunch = 32 // items to a thread, which take about as long as a second launch
	k, g := typed("batchnorm", name, prim.DType(args.x.dtype)), args.divide(mostInOneLaunch)
	if args.chunks > 1 {
		g = args.divide(fewestPacks)
		args.partial = d.address(d.temporary(prim.Float64, args.chunks, args.channels, 2))
		launch(d, k, g, args)
		args.merges, g.blocks = 1, args.tiles
	}
	launch(d, k, g, args)
}

func (d *device) ChannelMoments(mean, variance, x prim.View) {
	d.TrackChannelMoments(mean, variance, x, prim.RunningMoments{})
}

func (d *device) TrackChannelMoments(mean, variance, x prim.View, running prim.RunningMoments) {
	defer d.enter("ChannelMoments").leave()
	norm := prim.BatchNorm{Mean: mean, Variance: variance}
	args := d.batchNormArgs(x, prim.View{}, prim.View{}, norm)
	args.runningMean = d.channelVector(running.Mean)
	args.runningVariance, args.momentum = d.channelVector(running.Variance), running.Momentum
	d.totalChannels("channel_moments", args)
}

func (d *device) BatchNorm(y, x prim.View, norm prim.BatchNorm) {
	defer d.enter("BatchNorm").leave()
	d.mapChannels("batch_norm", d.batchNormArgs(x, prim.View{}, y, norm))
}

func (d *device) BatchNormGrad(dx, dWeight, dBias, dy, x prim.View, norm prim.BatchNorm) {
	defer d.enter("BatchNormGrad").leave()
	throughStatistics := dx.Present() && norm.FromBatch
	if throughStatistics && !dWeight.Present() {
		dWeight = d.temporary(x.DType.Compute(), x.Shape[1])
	}
	if throughStatistics && !dBias.Present() {
		dBias = d.temporary(x.DType.Compute(), x.Shape[1])
	}
	args := d.batchNormArgs(x, dy, dx, norm)
	args.dWeight, args.dBias = d.channelVector(dWeight), d.channelVector(dBias)
	if dWeight.Present() || dBias.Present() {
		d.totalChannels("batch_norm_affine_grad", args)
	}
	if throughStatistics {
		d.mapChannels("batch_norm_input_grad", args)
	} else if dx.Present() {
		norm.Mean, norm.Bias = prim.View{}, prim.View{}
		d.mapChannels("batch_norm", d.batchNormArgs(dy, prim.View{}, dx, norm))
	}
}
