package core

import (
	"math"
	"slices"
	"sync"
	"unsafe"
)

// A fingerprint stands for a tensor of a checkpointed function, in a few numbers.
//
// It is no hash, since a function that ranges over a map adds in another order each time. It
// sums the elements with fixed random weights, so it changes if they swap places, and hardly
// changes with their rounding.
type fingerprint struct {
	shape []int
	sums  func() [2]weightedSum // waits for the device, so it is not called before the replay
}

type weightedSum struct{ sum, squareNorm float32 }

// A Projection returns the float32 matrix [2, 2] of a fingerprint, with a weighted sum and the
// square norm of its terms in each row.
type Projection func(*Tensor) *Tensor

func (project Projection) fingerprint(t *Tensor) *fingerprint {
	sums := project(t)
	return &fingerprint{shape: t.layout.Shape, sums: sync.OnceValue(func() (host [2]weightedSum) {
		hostBytes := unsafe.Slice((*byte)(unsafe.Pointer(&host)), unsafe.Sizeof(host))
		if err := sums.Backend().Download(hostBytes, sums.View()); err != nil {
			Fail(err)
		}
		return host
	})}
}

func (f *fingerprint) matches(g *fingerprint) bool {
	if f == nil || g == nil {
		return f == g
	}
	a, b := f.sums(), g.sums()
	return slices.Equal(f.shape, g.shape) && a[0].matches(b[0]) && a[1].matches(b[1])
}

func (a weightedSum) matches(b weightedSum) bool {
	const tolerance = 1e-5 // of the norm: well above float32's rounding
	norm, other := math.Sqrt(float64(a.squareNorm)), math.Sqrt(float64(b.squareNorm))
	return max(math.Abs(float64(a.sum-b.sum)), math.Abs(norm-other)) <= tolerance*norm
}
