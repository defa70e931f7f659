package optim

import (
	"fmt"
	"math"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// ReduceLROnPlateau lowers an optimizer's rate when a metric stops falling. Negate
// a metric that should rise.
type ReduceLROnPlateau struct {
	// Threshold is the share by which a metric must beat the best. It starts as 1e-4.
	Threshold float64
	// MinRate is the lowest rate to go to.
	MinRate float64

	optimizer Adjustable
	factor    float64
	patience  int
	plateau
}

type plateau struct {
	best    float64
	stalled int
}

// NewReduceLROnPlateau multiplies the rate by factor whenever more than patience
// metrics in a row have not improved on the best.
func NewReduceLROnPlateau(optimizer Adjustable, factor float64, patience int) *ReduceLROnPlateau {
	if !(factor > 0 && factor < 1) || patience < 0 {
		core.Fail(fmt.Errorf("the factor %v must be between 0 and 1, and the patience %d not negative", factor, patience))
	}
	p := &ReduceLROnPlateau{Threshold: 1e-4, optimizer: optimizer, factor: factor, patience: patience}
	p.best = math.MaxFloat64
	if o := behind(optimizer); o != nil {
		o.attachPlateau(p)
	}
	return p
}

// Step takes the newest metric, usually a validation loss.
func (p *ReduceLROnPlateau) Step(metric float64) {
	if p.stalled++; metric < p.best-math.Abs(p.best)*p.Threshold {
		p.best, p.stalled = metric, 0
	}
	if p.stalled > p.patience {
		rate := p.optimizer.Rate()
		p.optimizer.SetRate(min(rate, max(rate*p.factor, p.MinRate)))
		p.stalled = 0
	}
}

// StateDict returns "best" and "stalled". The rate is the optimizer's state.
func (p *ReduceLROnPlateau) StateDict() (map[string]*tensor.Tensor, error) {
	return map[string]*tensor.Tensor{
		"best": tensor.Scalar(p.best), "stalled": tensor.Scalar(p.stalled),
	}, nil
}

// LoadStateDict takes what StateDict returned.
func (p *ReduceLROnPlateau) LoadStateDict(dict map[string]*tensor.Tensor) error {
	r := newReader(dict)
	best, stalled := r.number("best"), r.count("stalled")
	if err := r.finish("scheduler"); err != nil {
		return err
	}
	p.best, p.stalled = best, stalled
	return nil
}
