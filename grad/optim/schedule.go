package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/internal/core"
)

// A Schedule gives the learning rate after step steps, from the rate that the
// optimizer had at step 0.
type Schedule func(base float64, step int) float64

func needLength(steps int) {
	if steps < 0 {
		core.Fail(fmt.Errorf("the number of steps must not be negative, as %d is", steps))
	}
}

// StepLR multiplies the rate by gamma once in every size steps.
func StepLR(size int, gamma float64) Schedule {
	needPositive("the number of steps", float64(size))
	return func(base float64, step int) float64 { return base * math.Pow(gamma, float64(step/size)) }
}

// MultiStepLR multiplies the rate by gamma at each of the steps in milestones.
func MultiStepLR(milestones []int, gamma float64) Schedule {
	milestones = slices.Sorted(slices.Values(milestones))
	return func(base float64, step int) float64 {
		passed, _ := slices.BinarySearch(milestones, step+1)
		return base * math.Pow(gamma, float64(passed))
	}
}

// ExponentialLR multiplies the rate by gamma on each step.
func ExponentialLR(gamma float64) Schedule { return StepLR(1, gamma) }

// LinearLR moves from start to end times the rate in steps steps, and stays there.
// With 0 steps a rise is over at step 0, and a fall comes just after it.
func LinearLR(start, end float64, steps int) Schedule {
	needLength(steps)
	return func(base float64, step int) float64 {
		switch {
		case step < steps:
			return base * (start + (end-start)*float64(step)/float64(steps))
		case step == 0:
			return base * max(start, end)
		}
		return base * end
	}
}

// CosineAnnealingLR follows half a cosine from the rate down to floor in steps steps.
// As in PyTorch, it rises again after that. With 0 steps it gives the rate at step 0,
// which a warm-up rises to, and floor from then on.
func CosineAnnealingLR(steps int, floor float64) Schedule {
	needLength(steps)
	return func(base float64, step int) float64 {
		if steps == 0 {
			return cosine(base, floor, float64(min(step, 1)))
		}
		return cosine(base, floor, float64(step)/float64(steps))
	}
}

func cosine(from, to, progress float64) float64 {
	return to + (from-to)*(1+math.Cos(math.Pi*progress))/2
}

// CosineAnnealingWarmRestarts follows half a cosine from the rate down to floor in steps steps,
// and then starts again. Each period is growth times as long as the one before.
func CosineAnnealingWarmRestarts(steps, growth int, floor float64) Schedule {
	needPositive("the number of steps", float64(steps))
	needPositive("the growth", float64(growth))
	return func(base float64, step int) float64 {
		period := steps
		for growth > 1 && step >= period {
			step, period = step-period, period*growth
		}
		return cosine(base, floor, float64(step%period)/float64(period))
	}
}

// WarmUp rises in steps even steps to where then starts, and follows it from there.
func WarmUp(steps int, then Schedule) Schedule {
	return func(base float64, step int) float64 {
		if step < steps {
			return then(base, 0) * float64(step+1) / float64(steps)
		}
		return then(base, step-steps)
	}
}
