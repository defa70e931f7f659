package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// mostMisses is how many steps a parameter that is in use may go without a gradient. One that
// has had a gradient gets longer, since it may serve a task whose labels are rare.
func (m *member) mostMisses() int {
	if m.steps > 0 {
		return 500
	}
	return 100
}

var walker = reflectreg.NewWalker[module.Module, module.Base]()

// checkedGradients returns the gradients to step with, or why there must be no step.
func (o *Optimizer) checkedGradients() ([]gradient, error) {
	tree, err := o.followModel()
	if err != nil {
		return nil, err
	}
	gradients := make([]gradient, 0, len(o.members))
	for _, m := range o.members {
		if leafOf(m.parameter).GradState().Accumulating {
			return nil, errors.New("optim: an accumulation is unfinished; " +
				"before Step, call the Accumulator's " +
				"Finish or the Replica's Backward")
		}
		if g, ok := gradientOf(m.parameter); ok {
			gradients = append(gradients, g)
		}
	}
	if len(gradients) == 0 {
		return nil, fmt.Errorf("optim: %w; "+
			"call ZeroGrad, then Backward on a loss that depends on this model, "+
			"then Step", ErrNoGradient)
	}
	err = cmp.Or(checkBuffers(tree), o.checkUntagged(gradients), o.checkFresh(gradients), o.checkReached(),
		o.checkSchedulers())
	if err != nil {
		return nil, err
	}
	return gradients, o.checkFinite(gradients)
}

// followModel compares the members with the model, and takes their present keys.
func (o *Optimizer) followModel() (*reflectreg.Tree, error) {
	const advice = "make a new optimizer, or change values with Parameter.Set"
	tree := walker.Walk(o.model)
	if err := tree.Err(); err != nil {
		return nil, fmt.Errorf("optim: %w", err)
	}
	o.walks++
	var stranger string
	for key, n := range tree.Keyed(reflectreg.Parameter) {
		if m := o.byPointer[n.Parameter()]; m != nil {
			m.key, m.lastWalk = key, o.walks
		} else if n.Parameter().Trainable() && stranger == "" {
			stranger = key
		}
	}
	for _, m := range o.members {
		if m.lastWalk != o.walks {
			return nil, fmt.Errorf("optim: %w: %q was replaced or removed after the optimizer was made; %s",
				ErrModelChanged, m.key, advice)
		}
	}
	if stranger != "" {
		return nil, fmt.Errorf("optim: %w: %q was added after the optimizer was made and would never train; %s",
			ErrModelChanged, stranger, advice)
	}
	return tree, nil
}

func checkBuffers(tree *reflectreg.Tree) error {
	for n := range tree.Distinct(reflectreg.Buffer) {
		switch t := n.Tensor(); {
		case !t.RequiresGrad() && inner.Of(t).Slot() == nil:
			_ = module.Validate(tree.Root().Value().(module.Module)) // tells a newly assigned buffer where it stands
		case !t.RequiresGrad():
		case t.IsLeaf():
			return fmt.Errorf("optim: the buffer %q needs a gradient and would never be stepped; "+
				"make it a *grad.Parameter to train it, or Detach it", tree.Key(n))
		default:
			return fmt.Errorf("optim: the buffer %q has a history, which would grow with every step; "+
				"Detach what is written or assigned to it", tree.Key(n))
		}
	}
	return nil
}

// checkUntagged looks at untagged tensors only after a pass that may have reached one,
// since a model can hold very many.
func (o *Optimizer) checkUntagged(gradients []gradient) error {
	if !slices.ContainsFunc(gradients, func(g gradient) bool { return g.Pass != nil && g.Pass.ReachedInputs() }) {
		return nil
	}
	tree := walker.Survey(o.model)
	for n := range tree.Distinct(reflectreg.Untracked) {
		if t := inner.Of(n.Tensor()); t.BorrowGrad() != nil && !t.Leaf().OfParameter {
			return fmt.Errorf("optim: the tensor %q collects a gradient and would never be stepped; "+
				"make it a "+
				`*grad.Parameter to train it, Detach it, or tag it nn:"ignore" if that is meant`,
				tree.Key(n))
		}
	}
	return nil
}

// checkFresh refuses gradients that hold what an earlier step has used. Several optimizers
// may share one, if no pass has added to it in between.
func (o *Optimizer) checkFresh(gradients []gradient) error {
	for _, g := range gradients {
		m := o.byPointer[g.parameter]
		usedHere := m.hasUsed && m.usedAt == g.Clearings
		addedToUsed := g.Stepped && !g.Spent
		if usedHere || addedToUsed {
			return fmt.Errorf("optim: the gradient of %q was not cleared since the last Step used it; "+
				"call ZeroGrad before each step's first Backward", m.key)
		}
	}
	// A trunk may well gather the losses of heads that step in between. It is a leak, as
	// from a generator's loss into its discriminator, if the last loss is this model's alone.
	mixed := slices.IndexFunc(gradients, func(g gradient) bool { return g.Mixed })
	if mixed >= 0 && allTakers(gradients, gradients[mixed].Pass) {
		return fmt.Errorf("optim: the gradient of %q also holds that of a loss on which another optimizer has "+
			"stepped; call ZeroGrad just before this model's Backward or, if the sum is meant, run every Backward "+
			"before the first Step", o.byPointer[gradients[mixed].parameter].key)
	}
	return nil
}

// allTakers reports whether gradients are all that a step can take from pass.
func allTakers(gradients []gradient, pass *core.Pass) bool {
	count := 0
	for _, g := range gradients {
		if g.Pass == pass && !g.Stepped {
			count++
		}
	}
	return count == pass.Parameters()
}

// countMisses counts a step against each parameter that was read and got no
// gradient, unless grad.Only left it out.
func (o *Optimizer) countMisses(gradients []gradient) {
	for _, m := range o.members {
		read := leafOf(m.parameter).TakeRead()
		if _, reached := gradientOf(m.parameter); reached {
			m.missed = 0
		} else if read && slices.ContainsFunc(gradients, func(g gradient) bool {
			return g.Pass != nil && (g.Pass.Only == nil || g.Pass.Only[leafOf(m.parameter)])
		}) {
			m.missed++
		}
	}
}

func (o *Optimizer) checkReached() error {
	for _, m := range o.members {
		if m.missed < m.mostMisses() || !m.parameter.Trainable() {
			continue
		}
		if _, reached := gradientOf(m.parameter); !reached {
			return fmt.Errorf("optim: %q was used in the forward passes of %d steps and never got a gradient: its "+
				"result is detached, copied through Go or left out of the loss; "+
				"if that is meant, freeze it with "+
				"module.Freeze or SetTrainable(false), or run it in grad.Without", m.key, m.missed)
		}
	}
	return nil
}

func (o *Optimizer) checkFinite(gradients []gradient) error {
	measure(slices.DeleteFunc(slices.Clone(gradients), func(g gradient) bool { return g.Measured }))
	for _, g := range gradients {
		key, norm := o.byPointer[g.parameter].key, leafOf(g.parameter).GradState().Norm
		if !isFinite(norm) {
			return fmt.Errorf("optim: the gradient of %q %w; grad.DetectNaN finds the op that made it so, "+
				"and a loop may skip the batch on optim.ErrNotFinite", key, ErrNotFinite)
		}
		// An infinite square would stay in the state, and stop the weight for good.
		if limit := largestSquarable(g.Tensor); o.algorithm.squares && norm > limit && g.Abs().Amax().Item() > limit {
			return fmt.Errorf("optim: the square of the gradient of %q %w, and %s needs it; "+
				"clip the gradients",
				key, ErrNotFinite, o.algorithm.name)
		}
	}
	return nil
}

func largestSquarable(t *tensor.Tensor) float64 {
	if t.DType() == tensor.Float64 {
		return math.Sqrt(math.MaxFloat64)
	}
	return math.Sqrt(math.MaxFloat32)
}
