package cpu

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

var _ prim.SamplingKernels = Backend

// pointBlock is how many points are located at a time, and then read in every channel.
const pointBlock = 128

func (backend) Sample(s prim.Sampling, y prim.View) {
	if y.DType == prim.Float32 {
		sample[float32](s, y)
	} else {
		sample[float64](s, y)
	}
}

func (backend) SampleGrad(s prim.Sampling, dx, dGrid, dy prim.View) {
	if dy.DType == prim.Float32 {
		sampleGrad[float32](s, dx, dGrid, dy)
	} else {
		sampleGrad[float64](s, dx, dGrid, dy)
	}
}

// A pointTap is one of the pixels that each point of a block reads.
type pointTap[T constraints.Float] struct {
	offset [pointBlock]int
	weight [pointBlock]T
}

// An axisTap is that along one dimension. Its slope is the weight's derivative by the coordinate.
type axisTap[T constraints.Float] struct {
	pointTap[T]
	slope [pointBlock]T
}

// A sampler holds the taps of one block of points.
type sampler[T constraints.Float] struct {
	prim.Sampling
	sizes []int
	along [][]axisTap[T]
	// every choice of one tap along each dimension, the first changing fastest
	corners []pointTap[T]
}

func newSampler[T constraints.Float](s prim.Sampling) *sampler[T] {
	sizes, corners := s.X.Shape[2:], 1
	along := make([][]axisTap[T], len(sizes))
	for d := range along {
		along[d], corners = make([]axisTap[T], s.Taps), corners*s.Taps
	}
	return &sampler[T]{s, sizes, along, make([]pointTap[T], corners)}
}

// locate finds the taps of the first count points of grid.
func (s *sampler[T]) locate(grid []T, count int) {
	dims := len(s.sizes)
	for d := range s.sizes {
		s.locateAlong(d, grid[dims-1-d:], count)
	}
	for k := range s.along[0] {
		s.corners[k] = s.along[0][k].pointTap
	}
	for d, done := 1, s.Taps; d < dims; d, done = d+1, done*s.Taps {
		for c := done*s.Taps - 1; c >= 0; c-- {
			to, from, tap := &s.corners[c], &s.corners[c%done], &s.along[d][c/done]
			for p := range min(count, pointBlock) {
				to.offset[p] = from.offset[p] + tap.offset[p]
				to.weight[p] = from.weight[p] * tap.weight[p]
			}
		}
	}
}

func (s *sampler[T]) locateAlong(d int, coordinates []T, count int) {
	size, stride, taps := s.sizes[d], 1, s.along[d]
	for _, later := range s.sizes[d+1:] {
		stride *= later
	}
	scale, middle := s.scalingOf(d).scale, s.scalingOf(d).middle
	// A tap outside the image reads the nearest pixel with no weight, so a NaN coordinate shows.
	set := func(tap *axisTap[T], p, pixel int, weight, slope T) {
		if uint(pixel) >= uint(size) {
			pixel, weight, slope = min(max(pixel, 0), size-1), 0*weight, 0
		}
		tap.offset[p], tap.weight[p], tap.slope[p] = pixel*stride, weight, slope
	}
	for p := range min(count, pointBlock) {
		position, slope := coordinates[p*len(s.sizes)]*scale+middle, scale
		if s.Edge != prim.EdgeZeros && s.Taps != 4 {
			inside, direction := s.bringInside(float64(position), size)
			position, slope = T(inside), slope*T(direction)
		}
		below := math.Floor(float64(position))
		pixel, t := int(below), position-T(below)
		switch s.Taps {
		case 1:
			set(&taps[0], p, int(math.RoundToEven(float64(position))), 1+0*t, 0)
		case 2:
			set(&taps[0], p, pixel, 1-t, -slope)
			set(&taps[1], p, pixel+1, t, slope)
		default:
			for k := range taps {
				at := below + float64(k-1)
				if s.Edge != prim.EdgeZeros {
					at, _ = s.bringInside(at, size)
				}
				weight, steepness := cubicTap(k, t)
				set(&taps[k], p, int(at), weight, slope*steepness)
			}
		}
	}
}

// bringInside returns the position in the image that stands for the given one, and its derivative.
func (s *sampler[T]) bringInside(position float64, size int) (inside, direction float64) {
	last, direction := float64(size-1), 1.0
	if position > 0 && position < last {
		return position, 1
	}
	if s.Edge == prim.EdgeReflection && size > 1 {
		low, span := -0.5, float64(size)
		if s.AlignCorners {
			low, span = 0, last
		}
		turns := math.Floor((position - low) / (2 * span))
		if position -= 2 * span * turns; position > low+span {
			position, direction = 2*(low+span)-position, -1
		}
	}
	if position <= 0 || position >= last {
		return min(max(position, 0), last), 0
	}
	return position, direction
}

// cubicTap returns the weight of the k-th of four pixels, for a point t past the second, and its
// derivative by t.
func cubicTap[T constraints.Float](k int, t T) (weight, slope T) {
	const a = -0.75
	d, sign := t+T(1-k), T(1)
	if k >= 2 {
		d, sign = -d, -1
	}
	if k == 1 || k == 2 {
		return ((a+2)*d-(a+3))*d*d + 1, sign * (3*(a+2)*d - 2*(a+3)) * d
	}
	return a * (((d-5)*d+8)*d - 4), sign * a * ((3*d-10)*d + 8)
}

func sample[T constraints.Float](s prim.Sampling, y prim.View) {
	channels, points, dims := y.Shape[1], y.Shape[2], s.Grid.Shape[2]
	area, blocks := s.X.Numel/y.Shape[0]/channels, parallel.Chunks(points, pointBlock)
	x, grid, out := elements[T](s.X), elements[T](s.Grid), elements[T](y)
	parallel.For(y.Shape[0]*blocks, 64, func(lo, hi int) {
		located := newSampler[T](s)
		for task := lo; task < hi; task++ {
			image, first := task/blocks, task%blocks*pointBlock
			count := min(pointBlock, points-first)
			block := grid[(image*points+first)*dims:][:count*dims]
			if located.goesByPoint() {
				images := x[image*channels*area:][:channels*area]
				located.readByPoint(out[image*channels*points+first:], images, block, points)
				continue
			}
			located.locate(block, count)
			for plane := image * channels; plane < (image+1)*channels; plane++ {
				readCorners(out[plane*points+first:][:count], x[plane*area:][:area],
					located.corners)
			}
		}
	})
}

// readCorners sets y to the weighted sums of the pixels of x.
func readCorners[T constraints.Float](y, x []T, corners []pointTap[T]) {
	clear(y)
	y = y[:min(len(y), pointBlock)]
	for ; len(corners) >= 4; corners = corners[4:] {
		four := (*[4]pointTap[T])(corners)
		for p := range y {
			y[p] += four[0].weight[p]*x[four[0].offset[p]] +
				four[1].weight[p]*x[four[1].offset[p]] +
				(four[2].weight[p]*x[four[2].offset[p]] + four[3].weight[p]*x[four[3].offset[p]])
		}
	}
	for c := range corners {
		for p := range y {
			y[p] += corners[c].weight[p] * x[corners[c].offset[p]]
		}
	}
}

func sampleGrad[T constraints.Float](s prim.Sampling, dx, dGrid, dy prim.View) {
	channels, points, dims := dy.Shape[1], dy.Shape[2], s.Grid.Shape[2]
	area := s.X.Numel / dy.Shape[0] / channels
	x, grid, g := elements[T](s.X), elements[T](s.Grid), elements[T](dy)
	// Points share pixels, so a core takes whole images.
	parallel.For(dy.Shape[0], costlyGrain/points, func(lo, hi int) {
		located := newSampler[T](s)
		dWeights := make([][pointBlock]T, len(located.corners))
		if dx.Present() {
			clear(elements[T](dx)[lo*channels*area : hi*channels*area])
		}
		for image := lo; image < hi; image++ {
			if located.goesByPoint() {
				part := func(v prim.View) []T {
					if !v.Present() {
						return nil
					}
					return elements[T](v)[image*v.Numel/v.Shape[0]:][:v.Numel/v.Shape[0]]
				}
				located.gradientsByPoint(part(dx), part(dGrid), part(dy), part(s.X), part(s.Grid))
				continue
			}
			for first := 0; first < points; first += pointBlock {
				count, at := min(pointBlock, points-first), (image*points+first)*dims
				located.locate(grid[at:], count)
				clear(dWeights)
				for plane := image * channels; plane < (image+1)*channels; plane++ {
					g := g[plane*points+first:][:count]
					if dx.Present() {
						spreadToCorners(elements[T](dx)[plane*area:][:area], g, located.corners)
					}
					if dGrid.Present() {
						addWeightGradients(dWeights, g, x[plane*area:][:area], located.corners)
					}
				}
				if dGrid.Present() {
					located.gridGradient(elements[T](dGrid)[at:][:count*dims], dWeights)
				}
			}
		}
	})
}

func spreadToCorners[T constraints.Float](dx, dy []T, corners []pointTap[T]) {
	for c := range corners {
		corner := &corners[c]
		for p, g := range dy[:min(len(dy), pointBlock)] {
			dx[corner.offset[p]] += corner.weight[p] * g
		}
	}
}

func addWeightGradients[T constraints.Float](
	sums [][pointBlock]T, dy, x []T, corners []pointTap[T],
) {
	for c := range corners {
		sum, corner := &sums[c], &corners[c]
		for p, g := range dy[:min(len(dy), pointBlock)] {
			sum[p] += g * x[corner.offset[p]]
		}
	}
}

// gridGradient turns the gradients of the corners' weights into those of the coordinates. A
// corner's weight is a product over the dimensions, in which each takes its turn as a slope.
func (s *sampler[T]) gridGradient(dGrid []T, dWeights [][pointBlock]T) {
	dims := len(s.sizes)
	clear(dGrid)
	for c := range dWeights {
		for by := range dims {
			terms := dWeights[c]
			for d, rest := 0, c; d < dims; d, rest = d+1, rest/s.Taps {
				factors := &s.along[d][rest%s.Taps].weight
				if d == by {
					factors = &s.along[d][rest%s.Taps].slope
				}
				for p := range terms {
					terms[p] *= factors[p]
				}
			}
			for p, term := range terms[:len(dGrid)/dims] {
				dGrid[p*dims+dims-1-by] += term
			}
		}
	}
}
