package optim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Causes of a refused step, for errors.Is.
var (
	// ErrModelChanged says that a model has lost or gained a parameter since its
	// optimizer or average was made.
	ErrModelChanged = errors.New("the model's parameters have changed")
	// ErrNoGradient says that there is nothing to step with.
	ErrNoGradient = errors.New("no parameter has a gradient")
	// ErrNotFinite says that a gradient holds a NaN or an infinity. A loop may go on
	// with the next batch.
	ErrNotFinite = errors.New("is not finite")
)

// An Optimizer updates the parameters of one model.
type Optimizer struct {
	algorithm algorithm
	model     module.Module
	rate      float64
	members   []*member
	byPointer map[*grad.Parameter]*member
	walks     int  // over the model, so far
	retuned   bool // see [Retuned]
	divided   bool // the state is one rank's portion
	schedules
}

// An algorithm is a kind of optimizer.
type algorithm struct {
	name    string
	squares bool        // its state holds squares of gradients
	newRule func() rule // with the default hyperparameters
}

// adaptive returns an algorithm that keeps squares of gradients.
func adaptive[R any, P interface {
	*R
	rule
}](name string, defaults R) algorithm {
	return algorithm{name: name, squares: true, newRule: func() rule { return P(new(defaults)) }}
}

// A rule is an algorithm's update, with the hyperparameters of one group as its fields.
type rule interface {
	// options lists the settings that it takes, each with its field. Saved state records them.
	options() []destination
	// check refuses values that it cannot work with. Negative ones are refused already.
	check() error
	// slots lists the tensors of state that it keeps for a parameter of this shape.
	slots(shape []int) []slot
	// update changes u.value and u.slots.
	update(u update)
}

// A slot is a tensor of state, which starts as zeros.
type slot struct {
	name  string
	shape []int
}

func slotsLike(shape []int, names ...string) (slots []slot) {
	for _, name := range names {
		slots = append(slots, slot{name, shape})
	}
	return slots
}

func slotIf(kept bool, shape []int, name string) []slot {
	if kept {
		return slotsLike(shape, name)
	}
	return nil
}

// A member is a parameter, and what the optimizer knows of it.
type member struct {
	key       string
	parameter *grad.Parameter
	settings  *settings
	state

	lastWalk int    // that found it in the model
	usedAt   uint64 // the core.GradState.Clearings of the gradient that the last step used
	hasUsed  bool   // usedAt is set
	missed   int    // steps since its last gradient, though a forward pass had read it
}

func (m *member) wantedSlots() []slot { return m.settings.rule.slots(m.parameter.Stored().Shape()) }

type state struct {
	steps    int
	lastRate float64
	slots    []*tensor.Tensor
	// master is a 16-bit parameter in float32, where small updates add up.
	master *tensor.Tensor
	// rounded is the parameter as it was when it last took master's values.
	rounded edition
}

func newOptimizer(a algorithm, model module.Module, rate float64, opts []Option) *Optimizer {
	o := &Optimizer{algorithm: a, model: model, rate: rate, byPointer: map[*grad.Parameter]*member{}}
	if err := o.enrol(opts); err != nil {
		panic(core.NewError("optim.New"+a.name, err))
	}
	return o
}

func (o *Optimizer) enrol(opts []Option) error {
	if err := checkRate(o.rate); err != nil {
		return err
	}
	common, groups, err := o.configure(opts)
	if err != nil {
		return err
	}
	entries, err := module.Entries(o.model)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Parameter == nil {
			continue
		}
		m := &member{key: entry.Keys[0], parameter: entry.Parameter}
		withWholeShape(m.parameter, func() { m.settings, err = settingsFor(entry, common, groups) })
		if err != nil {
			return err
		}
		o.members, o.byPointer[m.parameter] = append(o.members, m), m
	}
	if len(o.members) == 0 {
		return errors.New("the model has no parameters")
	}
	if idle := slices.IndexFunc(groups, func(g group) bool { return !g.used }); idle >= 0 {
		return fmt.Errorf("group %d selects no parameter; "+
			"keys are in snake_case, and module.Summary lists them", idle)
	}
	return nil
}

func checkRate(rate float64) error {
	if !(rate >= 0) || math.IsInf(rate, 0) {
		return fmt.Errorf("the learning rate %v is negative or not finite", rate)
	}
	return nil
}

// Trains returns the model that the optimizer was made for.
func (o *Optimizer) Trains() module.Module { return o.model }

// Rate returns the learning rate of the parameters that are in no group with its own.
func (o *Optimizer) Rate() float64 { return o.rate }

// SetRate changes the learning rate. Groups keep their ratio to it.
func (o *Optimizer) SetRate(rate float64) {
	if err := checkRate(rate); err != nil {
		core.Fail(err)
	}
	o.rate = rate
}

// ZeroGrad drops the gradients of the optimizer's parameters.
func (o *Optimizer) ZeroGrad() {
	for _, m := range o.members {
		m.parameter.ZeroGrad()
	}
}
