package fft

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// An Option changes a transform.
type Option func(*settings)

// Dims names the dimensions to transform, in place of the last ones.
func Dims(dims ...int) Option { return func(s *settings) { s.dims = dims } }

// Sizes gives the length of the signal along each transformed dimension; -1 leaves one as it would
// be. The input is cut, or padded with zeros, to fit. It is PyTorch's n or s.
func Sizes(sizes ...int) Option { return func(s *settings) { s.sizes = sizes } }

// Ortho divides a transform of length n, and its inverse, by √n. By default only the inverse is
// divided, by n.
func Ortho() Option { return func(s *settings) { s.forwardShare = 0.5 } }

// ScaleForward divides the forward transform by its length, and the inverse by nothing.
func ScaleForward() Option { return func(s *settings) { s.forwardShare = 1 } }

type settings struct {
	dims, sizes  []int
	forwardShare float64 // the power of 1/n that the forward transform is scaled by
}

// everyDim stands for the count of dimensions of the n-dimensional transforms.
const everyDim = -1

// settle applies options for a transform of x over count dimensions. A size may still be -1.
func settle(x *tensor.Tensor, count int, options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	if s.dims == nil {
		last := count
		if count == everyDim && s.sizes != nil {
			last = len(s.sizes)
		} else if count == everyDim {
			last = x.Rank()
		}
		for d := range last {
			s.dims = append(s.dims, d-last)
		}
	}
	if s.sizes == nil {
		s.sizes = slices.Repeat([]int{-1}, len(s.dims))
	}
	switch {
	case len(s.dims) == 0 || count == 1 && len(s.dims) > 1:
		op.Refusef(x, "cannot transform %d dimensions", len(s.dims))
	case len(s.sizes) != len(s.dims):
		op.Refusef(x, "the sizes %v do not match the dimensions %v", s.sizes, s.dims)
	}
	s.dims = op.Axes(x, s.dims...)
	return s
}

// length returns the size for the ith transformed dimension, or else otherwise.
func (s settings) length(x *tensor.Tensor, i, otherwise int) int {
	n := s.sizes[i]
	if n == -1 {
		n = otherwise
	}
	if n < 1 {
		op.Refusef(x, "a transform along dimension %d cannot have %d points", s.dims[i], n)
	}
	return n
}

func (s settings) scale(n int, way direction) float64 {
	if way == inverse {
		return math.Pow(float64(n), s.forwardShare-1)
	}
	return math.Pow(float64(n), -s.forwardShare)
}
