package optim

import (
	"errors"
	"math"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// LBFGS estimates the curvature of a smooth loss from its recent gradients. It suits losses that
// are the same in every call: the whole data set, and no dropout.
type LBFGS struct {
	optimizer *Optimizer // for its members, options and checks
	options   *lbfgsRule
	memory    curvature
}

// NewLBFGS returns limited-memory BFGS, whose usual rate is 1. It takes Iterations (20),
// Evaluations (a quarter more), History (100), Tolerances (1e-7 and 1e-9) and StrongWolfe,
// and no groups.
func NewLBFGS(model module.Module, rate float64, opts ...Option) *LBFGS {
	if slices.ContainsFunc(opts, func(opt Option) bool { return opt.key == grouping.key }) {
		core.Fail(errors.New("all parameters form one vector, so there are no groups"))
	}
	defaults := lbfgsRule{iterations: 20, history: 100, tolerances: [2]float64{1e-7, 1e-9}}
	o := newOptimizer(adaptive("LBFGS", defaults), model, rate, opts)
	return &LBFGS{optimizer: o, options: o.members[0].settings.rule.(*lbfgsRule)}
}

var (
	evaluations = newSetting[int]("Evaluations")
	history     = newSetting[int]("History")
	tolerances  = newSetting[[2]float64]("Tolerances")
	strongWolfe = newSetting[bool]("StrongWolfe")
)

// Evaluations is how many losses one step of LBFGS may ask for.
func Evaluations(n int) Option { return evaluations.option(n) }

// History is how many updates LBFGS remembers. Each takes twice the memory of the weights.
func History(n int) Option { return history.option(n) }

// Tolerances end a step of LBFGS when no element of the gradient exceeds gradient, or when the
// weights or the loss move by less than change.
func Tolerances(gradient, change float64) Option {
	return tolerances.option([2]float64{gradient, change})
}

// StrongWolfe makes LBFGS search for the length of each update, which keeps it from diverging.
func StrongWolfe() Option { return strongWolfe.option(true) }

type lbfgsRule struct {
	iterations, evaluations, history int
	tolerances                       [2]float64
	strongWolfe                      bool
}

func (r *lbfgsRule) options() []destination {
	return []destination{
		iterations.into(&r.iterations), evaluations.into(&r.evaluations), history.into(&r.history),
		tolerances.into(&r.tolerances), strongWolfe.into(&r.strongWolfe),
	}
}

func (r *lbfgsRule) check() error {
	if r.iterations == 0 || r.history == 0 {
		return errors.New("the Iterations and the History must be positive")
	}
	return nil
}

func (r *lbfgsRule) slots([]int) []slot { return nil }

func (r *lbfgsRule) update(update) { panic("optim: LBFGS has no update of a single parameter") }

// Trains returns the model that the optimizer was made for.
func (l *LBFGS) Trains() module.Module { return l.optimizer.model }

// Rate returns the learning rate.
func (l *LBFGS) Rate() float64 { return l.optimizer.rate }

// SetRate changes the learning rate.
func (l *LBFGS) SetRate(rate float64) { l.optimizer.SetRate(rate) }

func (l *LBFGS) self() *Optimizer { return l.optimizer }

// Step makes several updates, and returns the loss from before them. It calls loss at each point
// that it tries, and clears the gradients and runs Backward itself. It refuses what
// [Optimizer.Step] does, and after an error the weights are as they were.
func (l *LBFGS) Step(loss func() *tensor.Tensor) (before float64, err error) {
	thrown := tensor.Try(func() {
		var f *objective
		if f, err = newObjective(l.optimizer, loss); err != nil {
			return
		}
		start, memory, done := f.weights(), l.memory.over(f.members), false
		defer func() {
			if !done {
				f.moveTo(start)
			}
		}()
		if before, err = l.minimize(f, start, &memory); err == nil {
			l.memory, l.optimizer.resumed, done = memory, nil, true
		}
	})
	return before, errors.Join(thrown, err)
}

func (l *LBFGS) minimize(f *objective, x *tensor.Tensor, memory *curvature) (float64, error) {
	flatEnough, leastChange := l.options.tolerances[0], l.options.tolerances[1]
	budget := l.options.evaluations
	if budget == 0 {
		budget = l.options.iterations * 5 / 4
	}
	here, err := f.at(x)
	first := here.loss * f.sign
	for i := 1; err == nil && largest(here.gradient) > flatEnough; i++ {
		length := l.Rate()
		if memory.gradient == nil { // nothing is known of the scale yet
			length /= max(1, here.gradient.Abs().Sum().Item())
		}
		direction := memory.direction(here.gradient, l.options.history)
		memory.step = direction.MulScalar(length)
		if dot(here.gradient, direction) > -leastChange {
			break
		}
		var next point
		switch {
		case l.options.strongWolfe:
			search := lineSearch{f: f, from: x, direction: direction, budget: budget - f.evaluations}
			if next, length, err = search.run(here, length); err != nil {
				return first, err
			}
			memory.step = direction.MulScalar(length)
			f.moveTo(x.Add(memory.step))
		case i == l.options.iterations: // the next step begins by evaluating there
			f.moveTo(x.Add(memory.step))
		default:
			next, err = f.at(x.Add(memory.step))
		}
		stalled := largest(memory.step) <= leastChange || math.Abs(next.loss-here.loss) < leastChange
		if i == l.options.iterations || f.evaluations >= budget || stalled {
			break
		}
		x, here = x.Add(memory.step), next
	}
	return first, err
}

func dot(a, b *tensor.Tensor) float64 { return a.Mul(b).Sum().Item() }

func largest(t *tensor.Tensor) float64 { return t.Abs().Amax().Item() }
