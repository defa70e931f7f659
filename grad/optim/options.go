package optim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
)

// settings are the hyperparameters of one group.
type settings struct {
	rateRatio   float64 // to the optimizer's rate
	weightDecay float64
	epsilon     float64

	momentum, dampening float64
	nesterov            bool

	beta1, beta2 float64
	amsgrad      bool

	alpha    float64
	centered bool

	lambda, averageFrom float64
	rateDecay           float64
}

// An Option sets a hyperparameter. A constructor refuses one that its algorithm
// does not have.
type Option struct {
	name   string
	values []float64 // none may be negative
	apply  func(*settings)

	selects Selector
	opts    []Option
}

func number(name string, v float64, field func(*settings) *float64) Option {
	return Option{name: name, values: []float64{v}, apply: func(s *settings) { *field(s) = v }}
}

// WeightDecay pulls weights toward zero: apart from the gradient in AdamW, and as an
// L2 penalty in the others.
func WeightDecay(v float64) Option {
	return number("WeightDecay", v, func(s *settings) *float64 { return &s.weightDecay })
}

// Eps is added to the denominator in Adam, AdamW, RMSprop and Adagrad.
func Eps(v float64) Option {
	return number("Eps", v, func(s *settings) *float64 { return &s.epsilon })
}

// Momentum is the share of the velocity that SGD or RMSprop keeps.
func Momentum(v float64) Option {
	return number("Momentum", v, func(s *settings) *float64 { return &s.momentum })
}

// Dampening is the share of the gradient that SGD leaves out of the velocity.
func Dampening(v float64) Option {
	return number("Dampening", v, func(s *settings) *float64 { return &s.dampening })
}

// Nesterov makes SGD look ahead along its velocity.
func Nesterov() Option {
	return Option{name: "Nesterov", apply: func(s *settings) { s.nesterov = true }}
}

// Betas are the shares that Adam and AdamW keep of the gradient's mean and mean square.
func Betas(beta1, beta2 float64) Option {
	return Option{name: "Betas", values: []float64{beta1, beta2}, apply: func(s *settings) { s.beta1, s.beta2 = beta1, beta2 }}
}

// AMSGrad makes Adam and AdamW divide by the largest mean square so far.
func AMSGrad() Option { return Option{name: "AMSGrad", apply: func(s *settings) { s.amsgrad = true }} }

// Alpha is the share of the mean square that RMSprop keeps, or the power by which
// ASGD's rate decays.
func Alpha(v float64) Option {
	return number("Alpha", v, func(s *settings) *float64 { return &s.alpha })
}

// Centered makes RMSprop divide by the gradient's standard deviation.
func Centered() Option {
	return Option{name: "Centered", apply: func(s *settings) { s.centered = true }}
}

// Lambda is ASGD's decay term.
func Lambda(v float64) Option {
	return number("Lambda", v, func(s *settings) *float64 { return &s.lambda })
}

// T0 is the step from which ASGD averages.
func T0(step int) Option {
	return number("T0", float64(step), func(s *settings) *float64 { return &s.averageFrom })
}

// RateDecay makes Adagrad divide its rate by 1 + v·(steps so far).
func RateDecay(v float64) Option {
	return number("RateDecay", v, func(s *settings) *float64 { return &s.rateDecay })
}

// Rate gives a [Group] a learning rate of its own. When the optimizer's rate
// changes, this one changes in proportion.
func Rate(v float64) Option { return Option{name: "Rate", values: []float64{v}} }

// Retuned lets the optimizer take state that was saved with other options, or by another
// algorithm that keeps the same tensors. The options given now apply.
func Retuned() Option { return Option{name: "Retuned"} }

// A Selector chooses the parameters of a [Group]. It is asked once for each key
// of a tied parameter.
type Selector func(key string, p *grad.Parameter) bool

// Under selects the parameters at or below any of paths, such as "blocks.0".
func Under(paths ...string) Selector {
	return func(key string, _ *grad.Parameter) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return key == path || strings.HasPrefix(key, path+".") })
	}
}

// Group gives the selected parameters options of their own, on top of the others.
// A group that selects nothing, or a parameter that two groups select, is refused.
func Group(selects Selector, opts ...Option) Option {
	return Option{name: "Group", selects: selects, opts: opts}
}

type group struct {
	selects  Selector
	settings settings
	used     bool
}

// configure turns options into the common settings and those of each group.
func (a algorithm) configure(rate float64, opts []Option) (common *settings, groups []*group, err error) {
	common = new(a.defaults)
	common.rateRatio = 1
	if err := a.apply(common, opts, "Group", "Retuned"); err != nil {
		return nil, nil, err
	}
	for _, opt := range opts {
		if opt.name != "Group" {
			continue
		}
		if opt.selects == nil {
			return nil, nil, fmt.Errorf("group %d has no selector", len(groups))
		}
		g := &group{selects: opt.selects, settings: *common}
		if err := a.apply(&g.settings, opt.opts, "Rate"); err != nil {
			return nil, nil, fmt.Errorf("group %d: %w", len(groups), err)
		}
		for _, own := range opt.opts {
			if own.name == "Rate" {
				g.settings.rateRatio = own.values[0] / rate
			}
		}
		if checkRate(g.settings.rateRatio) != nil {
			return nil, nil, errors.New("a group's rate is kept as a ratio to the optimizer's, so that cannot be 0")
		}
		groups = append(groups, g)
	}
	return common, groups, nil
}

// apply sets s from opts, of which the caller handles those called own.
func (a algorithm) apply(s *settings, opts []Option, own ...string) error {
	for _, opt := range opts {
		if slices.ContainsFunc(opt.values, func(v float64) bool { return !(v >= 0) || math.IsInf(v, 0) }) {
			return fmt.Errorf("%s%v must be finite and not negative", opt.name, opt.values)
		}
		if slices.Contains(a.takes, opt.name) {
			opt.apply(s)
		} else if !slices.Contains(own, opt.name) {
			return fmt.Errorf("%s is no option here; there are %s and %s", opt.name, strings.Join(a.takes, ", "), own[0])
		}
	}
	switch {
	case s.beta1 >= 1 || s.beta2 >= 1:
		return fmt.Errorf("the betas %v and %v must be below 1", s.beta1, s.beta2)
	case s.nesterov && (s.momentum == 0 || s.dampening != 0):
		return errors.New("with Nesterov there must be Momentum and no Dampening")
	}
	return nil
}

func settingsFor(entry module.Entry, common *settings, groups []*group) (*settings, error) {
	chosen, first := common, 0
	for i, g := range groups {
		if !slices.ContainsFunc(entry.Keys, func(key string) bool { return g.selects(key, entry.Parameter) }) {
			continue
		}
		if chosen != common {
			return nil, fmt.Errorf("parameter %q is in groups %d and %d", strings.Join(entry.Keys, " = "), first, i)
		}
		chosen, first, g.used = &g.settings, i, true
	}
	return chosen, nil
}
