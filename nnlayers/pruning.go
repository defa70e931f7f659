package nnlayers

import (
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Pruning is a parametrization that multiplies a weight by a fixed mask, so that the pruned
// elements are zero and get no gradient.
type Pruning struct {
	module.Base
	Mask *tensor.Tensor `nn:"buffer"` // in the weight's shape and dtype: 1 keeps and 0 prunes
}

// NewPruning returns a pruning for p that keeps the elements where mask is not zero. The mask
// broadcasts to p, so one of shape [out, 1] prunes whole rows.
func NewPruning(p *grad.Parameter, mask *tensor.Tensor) *Pruning {
	weight := p.Stored()
	kept := mask.NeScalar(0).ToDevice(weight.Device()).To(weight.DType())
	return module.Register(&Pruning{Mask: kept.Expand(weight.Shape()...).Clone()})
}

// Apply implements grad.Parametrization.
func (p *Pruning) Apply(weight *tensor.Tensor) *tensor.Tensor {
	return p.Observed(weight.Mul(p.Mask))
}

// Prune removes a share of the elements that are left in each parameter of m with a key that ends
// in one of targets, such as "fc.weight": those of the smallest magnitude. It attaches a [Pruning],
// or narrows the one that is there. A target that matches nothing is an error, and then m is as it
// was. Options: [PruneTogether], [PruneSlices], [PruneBy].
func Prune(m module.Module, share float64, targets []string, options ...Option) error {
	chosen, err := matching(m, targets)
	var masks []*tensor.Tensor
	if err == nil {
		err = tensor.Try(func() { masks = readPruner(share, options).masks(chosen) })
	}
	if err != nil {
		return fmt.Errorf("nnlayers: cannot prune: %w", err)
	}
	for i, entry := range chosen {
		pruning := NewPruning(entry.Parameter, masks[i])
		if earlier := pruningOf(entry.Parameter); earlier != nil {
			earlier.Mask = pruning.Mask.MulInPlace(earlier.Mask)
		} else if err := module.Parametrize(m, entry.Keys[0], pruning); err != nil {
			return err
		}
	}
	return nil
}

var (
	pruneTogether = kit.NewSetting[bool]("PruneTogether")
	pruneSlices   = kit.NewSetting[*int]("PruneSlices")
	pruneBy       = kit.NewSetting[func(*tensor.Tensor) *tensor.Tensor]("PruneBy")
)

// PruneTogether ranks the elements of all targets in one list, so that each loses another share.
func PruneTogether() Option { return pruneTogether.Option(true) }

// PruneSlices removes whole slices along dim, such as a convolution's filters along 0. It ranks
// them by the sum of their scores.
func PruneSlices(dim int) Option { return pruneSlices.Option(&dim) }

// PruneBy ranks a weight's elements by the scores that a function gives them, in place of Abs.
// The lowest go first.
func PruneBy(scores func(weight *tensor.Tensor) *tensor.Tensor) Option {
	kit.Need(scores != nil, "PruneBy", "the function is nil")
	return pruneBy.Option(scores)
}

type pruner struct {
	share    float64
	together bool
	dim      *int // nil for single elements
	scores   func(*tensor.Tensor) *tensor.Tensor
}

func readPruner(share float64, options []Option) pruner {
	kit.Need(0 <= share && share <= 1, "Prune", "the share %v is not between 0 and 1", share)
	p := pruner{share: share, scores: (*tensor.Tensor).Abs}
	kit.Read("Prune", options,
		pruneTogether.Into(&p.together), pruneSlices.Into(&p.dim), pruneBy.Into(&p.scores))
	return p
}

// masks returns for each parameter what to keep.
func (p pruner) masks(chosen []module.Entry) (masks []*tensor.Tensor) {
	groupSize := 1
	if p.together {
		groupSize = len(chosen)
	}
	for group := range slices.Chunk(chosen, groupSize) {
		var scores, flat []*tensor.Tensor
		var sizes []int
		for _, entry := range group {
			own := p.scoresOf(entry.Parameter)
			scores, flat = append(scores, own), append(flat, own.Reshape(-1))
			sizes = append(sizes, own.Numel())
		}
		for i, kept := range p.survivors(tensor.Cat(0, flat...)).SplitSizes(0, sizes...) {
			masks = append(masks, kept.Reshape(scores[i].Shape()...))
		}
	}
	return masks
}

// scoresOf returns, on the CPU, a score for each element or slice. Those already pruned have +Inf.
func (p pruner) scoresOf(parameter *grad.Parameter) *tensor.Tensor {
	weight := widened(evalValue(parameter))
	scores, shape := p.scores(weight).Detach(), weight.Shape()
	if !slices.Equal(scores.Shape(), shape) || scores.IsFinite().All().Item() == 0 {
		kit.Fail("Prune", scores, "needs finite scores in the weight's shape, %v", shape)
	}
	if p.dim != nil {
		count := weight.Size(*p.dim)
		shape = leadingShape(weight, 0)
		shape[(*p.dim+len(shape))%len(shape)] = count
	}
	scores = widened(scores).SumTo(shape...)
	if earlier := pruningOf(parameter); earlier != nil {
		scores = scores.MaskedFill(earlier.Mask.SumTo(shape...).EqScalar(0), math.Inf(1))
	}
	return scores.ToDevice(tensor.CPU)
}

// survivors returns zero for the lowest share of the finite scores, and one for the rest.
func (p pruner) survivors(scores *tensor.Tensor) *tensor.Tensor {
	count := int(math.RoundToEven(p.share * scores.IsFinite().Sum().Item()))
	lowest := scores.ArgSort(0).Narrow(0, 0, count)
	return scores.OnesLike().Scatter(0, lowest, scores.Factory().Zeros(count))
}

// pruningOf returns the last parametrization of p if that is a pruning, and else nil.
func pruningOf(p *grad.Parameter) *Pruning {
	all := p.Parametrizations()
	if len(all) == 0 {
		return nil
	}
	pruning, _ := all[len(all)-1].(*Pruning)
	return pruning
}
