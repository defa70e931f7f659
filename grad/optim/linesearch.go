package optim

import (
	"errors"
	"math"

	"github.com/strut/strut/tensor"
)

// A lineSearch looks along a direction for a length that meets the strong Wolfe conditions:
// the loss has fallen enough, and its slope has flattened. It is algorithms 3.5 and 3.6 of
// Nocedal and Wright's Numerical Optimization, with PyTorch's constants.
type lineSearch struct {
	f               *objective
	from, direction *tensor.Tensor
	budget          int // of evaluations after the first

	origin trial
	err    error
}

type trial struct {
	point
	length, slope float64
}

func (s *lineSearch) try(length float64) trial {
	p, err := s.f.at(s.from.Add(s.direction.MulScalar(length)))
	if err == nil {
		return trial{p, length, dot(p.gradient, s.direction)}
	}
	if !errors.Is(err, ErrNotFinite) { // which only says that the length is too great
		s.err, s.budget = err, 0
	}
	return trial{point{loss: math.Inf(1)}, length, math.NaN()}
}

func (s *lineSearch) fellEnough(t trial) bool {
	return t.loss <= s.origin.loss+1e-4*t.length*s.origin.slope
}

func (s *lineSearch) flattened(t trial) bool { return math.Abs(t.slope) <= -0.9*s.origin.slope }

// run tries ever greater lengths until one will do, or two enclose one that will.
func (s *lineSearch) run(here point, length float64) (point, float64, error) {
	s.origin = trial{here, 0, dot(here.gradient, s.direction)}
	previous, t := s.origin, s.try(length)
	for tries := 0; ; tries++ {
		tooFar := !s.fellEnough(t) || tries > 1 && t.loss >= previous.loss
		switch {
		case s.budget <= 0:
			t = s.narrow(s.origin, t)
		case !tooFar && s.flattened(t):
		case tooFar || t.slope >= 0:
			t = s.narrow(previous, t)
		default:
			s.budget--
			least := t.length + 0.01*(t.length-previous.length)
			previous, t = t, s.try(cubicMinimum(previous, t, least, 10*t.length))
			continue
		}
		return t.point, t.length, s.err
	}
}

// narrow returns the best trial that it finds between two.
func (s *lineSearch) narrow(best, other trial) trial {
	if other.loss < best.loss {
		best, other = other, best
	}
	reach, creeping := largest(s.direction), false
	for s.budget > 0 && math.Abs(best.length-other.length)*reach >= 1e-9 {
		s.budget--
		low, high := min(best.length, other.length), max(best.length, other.length)
		length, margin := cubicMinimum(best, other, low, high), 0.1*(high-low)
		// Trials that keep landing near an end would hardly narrow the range.
		nearEnd := min(high-length, length-low) < margin
		if nearEnd && (creeping || length == low || length == high) {
			length, nearEnd = min(max(length, low+margin), high-margin), false
		}
		creeping = nearEnd
		switch t := s.try(length); {
		case !s.fellEnough(t) || t.loss >= best.loss:
			if other = t; t.loss < best.loss {
				best, other = t, best
			}
		case s.flattened(t):
			return t
		case t.slope*(other.length-best.length) >= 0:
			best, other = t, best
		default:
			best = t
		}
	}
	return best
}

// cubicMinimum returns where between low and high the cubic through two trials is lowest, or
// the middle if it has no minimum.
func cubicMinimum(a, b trial, low, high float64) float64 {
	d1 := a.slope + b.slope - 3*(a.loss-b.loss)/(a.length-b.length)
	d2 := math.Copysign(math.Sqrt(d1*d1-a.slope*b.slope), b.length-a.length)
	length := b.length - (b.length-a.length)*(b.slope+d2-d1)/(b.slope-a.slope+2*d2)
	if math.IsNaN(length) {
		return (low + high) / 2
	}
	return min(max(length, low), high)
}
