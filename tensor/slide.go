package tensor

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// This file is what ops over one, two or three spatial dimensions share.

var spatialNames = [...]string{1: "length", 2: "height, width", 3: "depth, height, width"}

// needSpatial checks that t is [batch, channels, ...] or [channels, ...] with dims more dimensions.
func (t *Tensor) needSpatial(dims int) {
	if t.Rank() != dims+1 && t.Rank() != dims+2 || slices.Contains(t.spatial(dims), 0) {
		t.failf("needs an input [batch, channels, %s] or [channels, %[1]s], with at least one pixel",
			spatialNames[dims])
	}
}

func (t *Tensor) spatial(dims int) []int { return t.shape()[t.Rank()-dims:] }

// onBatch applies op, which takes a batch with dims spatial dimensions, to t, which may lack one.
func (t *Tensor) onBatch(dims int, op func(batch *Tensor) *Tensor) *Tensor {
	if t.Rank() == dims+1 {
		return op(t.Unsqueeze(0)).Squeeze(0)
	}
	return op(t)
}

// perDimension returns an option's value for each spatial dimension. One value serves all, and
// none means fallback.
func (t *Tensor) perDimension(name string, values []int, dims, least, fallback int) []int {
	switch {
	case len(values) == 0:
		return slices.Repeat([]int{fallback}, dims)
	case slices.Min(values) < least || slices.Max(values) > math.MaxInt32:
		t.failf("the %s %v must be from %d to %d", name, values, least, math.MaxInt32)
	case len(values) != 1 && len(values) != dims:
		t.failf("the %s %v needs one value, or one for each of %d spatial dimensions",
			name, values, dims)
	}
	return slices.Repeat(values, dims/len(values))
}

// A slide is a window's way along one dimension of the given length, in count steps.
type slide struct{ length, size, stride, padding, dilation, count int }

func (s slide) reach() int { return (s.size-1)*s.dilation + 1 }

// counted returns s with as many steps as fit in the padded length, which slack may extend.
func (t *Tensor) counted(s slide, slack int) slide {
	padded := s.length + 2*s.padding
	if padded+slack < s.reach() {
		t.failf("a window that spans %d does not fit in a padded size of %d", s.reach(), padded)
	}
	s.count = (padded+slack-s.reach())/s.stride + 1
	return s
}

// taps returns those that are no padding, without weights.
func (s slide) taps() *prim.Taps {
	taps := &prim.Taps{
		Length: s.length, Step: s.dilation, First: make([]int, s.count), End: make([]int, s.count),
	}
	for i := range s.count {
		origin := i*s.stride - s.padding
		taps.First[i], taps.End[i] = origin, min(origin+s.reach(), s.length)
		if origin < 0 {
			taps.First[i] += (s.dilation - 1 - origin) / s.dilation * s.dilation
		}
	}
	return taps
}

// still is a slide that leaves a dimension as it is.
func still(length int) slide {
	return slide{length: length, size: 1, stride: 1, dilation: 1, count: length}
}

func windowOf(rows, columns slide) prim.Window {
	return prim.Window{
		Size:     [2]int{rows.size, columns.size},
		Stride:   [2]int{rows.stride, columns.stride},
		Padding:  [2]int{rows.padding, columns.padding},
		Dilation: [2]int{rows.dilation, columns.dilation},
	}
}
