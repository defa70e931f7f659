package cpu

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
)

// This file is bilinear sampling of images with few channels, for which tables of the points' taps
// would cost more than they save.

func (s *sampler[T]) goesByPoint() bool {
	return s.Taps == 2 && len(s.sizes) == 2 && s.X.Shape[1] <= 8
}

// A scaling turns coordinates into positions along a dimension of size pixels.
type scaling[T constraints.Float] struct {
	scale, middle T
	size          int
}

func (s *sampler[T]) scalingOf(d int) scaling[T] {
	size := s.sizes[d]
	if s.AlignCorners {
		return scaling[T]{T(size-1) / 2, T(size-1) / 2, size}
	}
	return scaling[T]{T(size) / 2, T(size-1) / 2, size}
}

// A pixelPair is the two pixels around a position, with their weights.
type pixelPair[T constraints.Float] struct {
	low, high             int
	lowWeight, highWeight T
}

// inner returns the pair for a coordinate, and whether it lies inside the image and so is right.
func (a scaling[T]) inner(coordinate T) (pixelPair[T], bool) {
	position := coordinate*a.scale + a.middle
	low := int(position)
	t := position - T(low)
	return pixelPair[T]{low, low + 1, 1 - t, t}, position > 0 && position < 2*a.middle
}

// outer returns the pair for any coordinate, and the derivatives of its weights by that.
func (s *sampler[T]) outer(a scaling[T], coordinate T) (p pixelPair[T], lowSlope, highSlope T) {
	position, direction := float64(coordinate*a.scale+a.middle), 1.0
	if s.Edge != prim.EdgeZeros {
		position, direction = s.bringInside(position, a.size)
	}
	below := math.Floor(position)
	t, slope := T(position-below), a.scale*T(direction)
	// As in locateAlong, a pixel outside the image is the nearest one with no weight.
	pixel := func(at int) (nearest int, inside T) {
		if nearest = min(max(at, 0), a.size-1); nearest == at {
			return at, 1
		}
		return nearest, 0
	}
	low, hasLow := pixel(int(below))
	high, hasHigh := pixel(int(below) + 1)
	return pixelPair[T]{low, high, (1 - t) * hasLow, t * hasHigh}, -slope * hasLow, slope * hasHigh
}

// readByPoint reads the points of grid in one image x. The channels of y lie pitch apart.
func (s *sampler[T]) readByPoint(y, x, grid []T, pitch int) {
	rows, columns := s.scalingOf(0), s.scalingOf(1)
	width, area := columns.size, rows.size*columns.size
	for p := range len(grid) / 2 {
		c, ok := columns.inner(grid[2*p])
		if !ok {
			c, _, _ = s.outer(columns, grid[2*p])
		}
		r, ok := rows.inner(grid[2*p+1])
		if !ok {
			r, _, _ = s.outer(rows, grid[2*p+1])
		}
		for top, bottom, out := r.low*width, r.high*width, p; top < len(x); out += pitch {
			y[out] = r.lowWeight*(c.lowWeight*x[top+c.low]+c.highWeight*x[top+c.high]) +
				r.highWeight*(c.lowWeight*x[bottom+c.low]+c.highWeight*x[bottom+c.high])
			top, bottom = top+area, bottom+area
		}
	}
}

// gradientsByPoint adds to dx and sets dGrid, for one image x. Either may be nil.
func (s *sampler[T]) gradientsByPoint(dx, dGrid, dy, x, grid []T) {
	rows, columns := s.scalingOf(0), s.scalingOf(1)
	width, area, points := columns.size, rows.size*columns.size, len(grid)/2
	for p := range points {
		leftSlope, rightSlope := -columns.scale, columns.scale
		topSlope, bottomSlope := -rows.scale, rows.scale
		c, ok := columns.inner(grid[2*p])
		if !ok {
			c, leftSlope, rightSlope = s.outer(columns, grid[2*p])
		}
		r, ok := rows.inner(grid[2*p+1])
		if !ok {
			r, topSlope, bottomSlope = s.outer(rows, grid[2*p+1])
		}
		var topLeft, topRight, bottomLeft, bottomRight T // the gradients of the corners' weights
		for top, bottom, out := r.low*width, r.high*width, p; top < len(x); out += points {
			g := dy[out]
			topLeft, topRight = topLeft+g*x[top+c.low], topRight+g*x[top+c.high]
			bottomLeft, bottomRight = bottomLeft+g*x[bottom+c.low], bottomRight+g*x[bottom+c.high]
			if dx != nil {
				dx[top+c.low] += g * r.lowWeight * c.lowWeight
				dx[top+c.high] += g * r.lowWeight * c.highWeight
				dx[bottom+c.low] += g * r.highWeight * c.lowWeight
				dx[bottom+c.high] += g * r.highWeight * c.highWeight
			}
			top, bottom = top+area, bottom+area
		}
		if dGrid != nil {
			dGrid[2*p] = r.lowWeight*(leftSlope*topLeft+rightSlope*topRight) +
				r.highWeight*(leftSlope*bottomLeft+rightSlope*bottomRight)
			dGrid[2*p+1] = c.lowWeight*(topSlope*topLeft+bottomSlope*bottomLeft) +
				c.highWeight*(topSlope*topRight+bottomSlope*bottomRight)
		}
	}
}
