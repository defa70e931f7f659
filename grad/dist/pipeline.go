package dist

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A Stage is a piece of a model that maps one tensor to another, such as an nnlayers.Sequential.
type Stage interface {
	module.Module
	Forward(x *tensor.Tensor) *tensor.Tensor
}

// A Pipeline trains a model whose stages are on different ranks.
type Pipeline struct {
	world    *World
	model    module.Module
	stages   [][]Stage             // by rank
	keys     map[*core.Leaf]string // of the parameters
	finder   sourceFinder
	comparer ranks.Comparer
}

// Pipeline deals out the stages, which compute model when run in order, to the ranks: the first
// to rank 0, and as many to each as can be. All ranks pass the whole model, get rank 0's values, and
// then keep only the parameters of their own stages. Call it once any weights are loaded, and before
// restoring a checkpoint. A model that does not fit a GPU moves there afterwards. It is collective.
//
// From here on clipping, an optimizer's Step and a state.Checkpoint are collective, and take the
// whole model. A world of one runs all the stages.
func (w *World) Pipeline(model module.Module, stages ...Stage) (*Pipeline, error) {
	p := &Pipeline{world: w, model: model, stages: make([][]Stage, w.Size())}
	for i, stage := range stages {
		rank := i * w.Size() / len(stages)
		p.stages[rank] = append(p.stages[rank], stage)
	}
	entries, holders, err := p.holders()
	if len(stages) < w.Size() {
		err = fmt.Errorf("dist: %d stages are too few for %d ranks", len(stages), w.Size())
	}
	description := fmt.Appendf(describeHolders(entries, holders), "%d stages\n", len(stages))
	if err = cmp.Or(err, checkDivisible(entries)); err == nil {
		description = append(describe(entries, model), description...)
	}
	if err := w.compareModels("Pipeline", description, err); err != nil {
		return nil, err
	}
	p.keys = map[*core.Leaf]string{}
	for key, parameter := range module.Parameters(model) {
		parameter.ZeroGrad()
		p.keys[inner.Of(parameter.Stored()).Leaf()] = key
	}
	if w.comm == nil {
		return p, nil
	}
	if err := w.copyFirst(entries, model); err != nil {
		return nil, err
	}
	for _, e := range entries {
		switch held := (&placed{portion{w, e.Keys[0], e.Tensor.Shape()}, holders[e.Tensor], p}); {
		case e.Parameter == nil:
		case held.holder == w.Rank():
			inner.Of(e.Tensor).SetPortion(held)
		default:
			keepOnly(e, e.Tensor.Factory().Zeros(withRows(e.Tensor, 0)...), held)
		}
	}
	p.comparer = p.compareUpdates
	for leaf := range p.keys {
		ranks.SetComparer(leaf, &p.comparer)
	}
	runtime.GC() // so that the gradients can have the memory of the other stages
	return p, nil
}

// holders returns the model's entries and the rank whose stages have each. A buffer may be in none.
func (p *Pipeline) holders() ([]module.Entry, map[*tensor.Tensor]int, error) {
	entries, err := module.Entries(p.model)
	if err != nil {
		return nil, nil, err
	}
	keys, holders := map[*tensor.Tensor]string{}, map[*tensor.Tensor]int{}
	for _, e := range entries {
		keys[e.Tensor] = e.Keys[0]
	}
	for rank, stages := range p.stages {
		for _, stage := range stages {
			own, err := module.Entries(stage)
			if err != nil {
				return nil, nil, err
			}
			for _, e := range own {
				switch earlier, held := holders[e.Tensor]; {
				case keys[e.Tensor] == "":
					return nil, nil, fmt.Errorf("dist: a stage's %q is not in the model", e.Keys[0])
				case held && earlier != rank && !e.Transient:
					return nil, nil, fmt.Errorf("dist: %q is in stages of ranks %d and %d, "+
						"and a tie cannot cross ranks; untie it, or use Shard",
						keys[e.Tensor], earlier, rank)
				}
				holders[e.Tensor] = rank
			}
		}
	}
	for _, e := range entries {
		if _, held := holders[e.Tensor]; !held && e.Parameter != nil {
			return nil, nil, fmt.Errorf("dist: %q is in no stage, so it would never train", e.Keys[0])
		}
	}
	return entries, holders, nil
}

func describeHolders(entries []module.Entry, holders map[*tensor.Tensor]int) (text []byte) {
	for _, e := range entries {
		if !e.Transient {
			text = fmt.Appendf(text, "%q on rank %d\n", e.Keys[0], holders[e.Tensor])
		}
	}
	return text
}

// placed is the portion of a parameter that one rank holds whole.
type placed struct {
	portion
	holder int
	owner  *Pipeline // keeps its comparer alive, so that no rank stops comparing before another
}

func (*placed) IsShard() bool { return false }

func (p *placed) Value(stored *core.Tensor) *core.Tensor {
	if p.holder != p.Rank() {
		core.Fail(fmt.Errorf("%q is in a stage of rank %d, and this is rank %d; run the model through "+
			"its Pipeline's Backward, Evaluate or OnFirst", p.key, p.holder, p.Rank()))
	}
	return stored
}

// device returns where the model is, provided that its parameters are still those of Pipeline.
func (p *Pipeline) device() (device tensor.Device, err error) {
	entries, err := module.Entries(p.model)
	for _, e := range entries {
		if e.Parameter == nil {
			continue
		}
		if device = e.Tensor.Device(); p.keys[inner.Of(e.Tensor).Leaf()] == "" {
			return device, fmt.Errorf("dist: %q was added to the model after Pipeline", e.Keys[0])
		}
	}
	return device, err
}

// OnFirst is [World.OnFirst] with the whole model, as for state.Save. While fn runs, the parameters
// and buffers of rank 0 are copies of their holders' on the CPU, which it must not change.
func (p *Pipeline) OnFirst(fn func() error) error {
	w := p.world
	if w.comm == nil {
		return w.OnFirst(fn)
	}
	entries, holders, err := p.holders()
	if err := w.compareModels("Pipeline.OnFirst", describeHolders(entries, holders), err); err != nil {
		return err
	}
	return w.onFirstWithWhole(p.model, func(e module.Entry) (*tensor.Tensor, error) {
		var own *tensor.Tensor
		var failure error
		if holders[e.Tensor] == w.Rank() {
			failure = tensor.Try(func() { own = copyToCPU(e.Tensor) })
		}
		whole, _, err := w.handOn(own, 0, failure)
		return whole, err
	}, fn)
}
