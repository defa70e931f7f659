package dist

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A Loss compares the last stage's output for a micro-batch with its targets. It returns the mean
// over count examples or tokens, which is ignored if count is 0.
type Loss func(output, targets *tensor.Tensor) (mean *tensor.Tensor, count int)

// Backward splits the rows of rank 0's x and targets into micro-batches, runs all forward through the
// stages and then all backward, and adds to each parameter the gradient of the batch's mean loss.
// All ranks get that loss. Only rank 0 needs x and targets, and its loader must not be sharded.
//
// It is collective. If it fails in one stage it fails on all ranks, and drops the gradients.
func (p *Pipeline) Backward(x, targets *tensor.Tensor, microBatches int, loss Loss) (float64, error) {
	core.NoteTraining() // also in a frozen stage, so that all ranks count the same epochs
	f, err := p.forward(x, targets, microBatches, loss)
	if err == nil {
		err = f.backward()
	}
	if err != nil {
		module.ZeroGrad(p.model)
		return 0, err
	}
	return f.mean, nil
}

// Evaluate returns the loss as Backward does, without gradients. Layers stay in their mode.
func (p *Pipeline) Evaluate(
	x, targets *tensor.Tensor, microBatches int, loss Loss,
) (mean float64, err error) {
	grad.Without(func(...*tensor.Tensor) {
		var f *flow
		if f, err = p.forward(x, targets, microBatches, loss); err == nil {
			mean = f.mean
		}
	})
	return mean, err
}

// A flow is one batch on its way through the pipeline, as one rank sees it.
type flow struct {
	*World
	device      tensor.Device
	keys        map[*core.Leaf]string // of the parameters
	parts       []microBatch
	total, mean float64
}

type microBatch struct {
	input  *tensor.Tensor // the leaf whose gradient goes to the rank before, or nil
	output *tensor.Tensor // on the last rank, the loss
	count  float64
}

func (f *flow) isLast() bool { return f.Rank() == f.Size()-1 }

// rowsOf returns those of t that are in micro-batch i.
func (f *flow) rowsOf(t *tensor.Tensor, i int) *tensor.Tensor {
	return t.Slice(0, t.Size(0)*i/len(f.parts), t.Size(0)*(i+1)/len(f.parts))
}

// sweep has each rank work on every micro-batch, one tick after the rank that hands it on. The
// direction is 1 or -1. The ranks meet after each tick, and so hear of a failure at once.
func (f *flow) sweep(
	direction int, work func(i int, got *tensor.Tensor, needsGrad bool) (*tensor.Tensor, error),
) (err error) {
	delay := f.Rank()
	if direction < 0 {
		delay = f.Size() - 1 - f.Rank()
	}
	var got *tensor.Tensor
	var needsGrad bool
	for tick := 0; tick < len(f.parts)+f.Size()-1 && err == nil; tick++ {
		var result *tensor.Tensor
		if i := tick - delay; 0 <= i && i < len(f.parts) {
			err = try(func() (err error) { result, err = work(i, got, needsGrad); return err })
		}
		got, needsGrad, err = f.handOn(result, f.Rank()+direction, err)
	}
	return err
}

// begin agrees on the micro-batches.
func (p *Pipeline) begin(x, targets *tensor.Tensor, microBatches int) (*flow, error) {
	w := p.world
	device, err := p.device()
	if w.Rank() == 0 && err == nil {
		if err = p.checkBatch(x, targets, microBatches); err == nil {
			microBatches = min(microBatches, x.Size(0))
		}
	}
	all, err := w.exchange("a pipeline's batch", appendFloats(nil, float64(microBatches)), err)
	if err != nil {
		return nil, err
	}
	count, _ := cutFloats(all[0], 1)
	return &flow{
		World: w, device: device, keys: p.keys, parts: make([]microBatch, int(count[0])),
	}, nil
}

func (p *Pipeline) checkBatch(x, targets *tensor.Tensor, microBatches int) error {
	switch {
	case microBatches < 1:
		return fmt.Errorf("dist: a batch cannot be split into %d micro-batches", microBatches)
	case x == nil || targets == nil:
		return errors.New("dist: rank 0 must give a pipeline both the inputs and the targets")
	case x.Rank() == 0 || targets.Rank() == 0 || x.Size(0) != targets.Size(0):
		return fmt.Errorf("dist: the inputs %v and the targets %v need one row for each example",
			x.Shape(), targets.Shape())
	case targets.RequiresGrad() && grad.Enabled(targets):
		return errors.New("dist: the targets need a gradient, and a pipeline sends none back " +
			"to them; Detach them if that is meant")
	}
	for _, s := range p.finder.find() {
		if s.Shards > 1 {
			return errors.New("dist: the loader is sharded, so the pipeline would see only rank 0's " +
				"share of the examples; leave out data.Shard")
		}
	}
	return nil
}

func (p *Pipeline) forward(x, targets *tensor.Tensor, microBatches int, loss Loss) (*flow, error) {
	f, err := p.begin(x, targets, microBatches)
	if err != nil {
		return nil, err
	}
	if f.Rank() > 0 {
		targets = nil
	}
	if targets, _, err = f.handOn(targets, f.Size()-1, nil); err != nil {
		return nil, err
	}
	err = f.sweep(1, func(i int, h *tensor.Tensor, needsGrad bool) (_ *tensor.Tensor, err error) {
		part := &f.parts[i]
		if f.Rank() == 0 {
			h, needsGrad = f.rowsOf(x, i), false
		}
		h = part.receive(h.ToDevice(f.device), needsGrad)
		for _, stage := range p.stages[f.Rank()] {
			if h = stage.Forward(h); h == nil {
				return nil, fmt.Errorf("dist: the stage %T returned nil", stage)
			}
		}
		if part.output = h; !f.isLast() {
			return h, nil
		}
		var count int
		part.output, count = loss(h, f.rowsOf(targets, i).ToDevice(f.device))
		part.count = float64(count)
		return nil, checkCount(count)
	})
	if err != nil {
		return nil, err
	}
	return f, f.shareLoss()
}

// receive returns a copy of h, which a stage may change in place.
func (b *microBatch) receive(h *tensor.Tensor, needsGrad bool) *tensor.Tensor {
	switch {
	case !needsGrad:
	case prim.DType(h.DType()).IsHalf(): // under grad.Autocast its gradient is too small for float16
		b.input = h.To(tensor.Float32).RequireGrad()
		return b.input.To(h.DType())
	default:
		b.input = h.RequireGrad()
	}
	return h.Clone()
}

// shareLoss gives all ranks the last one's counts and mean.
func (f *flow) shareLoss() error {
	var body []byte
	err := tensor.Try(func() {
		for _, part := range f.parts {
			value := 0.0
			if part.count > 0 {
				value = part.output.Item()
			}
			body = appendFloats(body, part.count, value)
		}
	})
	all, err := f.exchange("a pipeline's loss", body, err)
	if err != nil {
		return err
	}
	numbers, _ := cutFloats(all[f.Size()-1], 2*len(f.parts))
	for i := range f.parts {
		count, value := numbers[2*i], numbers[2*i+1]
		f.parts[i].count, f.total, f.mean = count, f.total+count, f.mean+count*value
	}
	if f.total == 0 {
		return errNoExamples
	}
	f.mean /= f.total
	return nil
}

func (f *flow) backward() error {
	return f.sweep(-1, func(i int, g *tensor.Tensor, _ bool) (*tensor.Tensor, error) {
		part := f.parts[i]
		f.parts[i] = microBatch{} // so that its memory goes
		switch {
		case part.count == 0:
			return nil, nil
		case f.isLast():
			part.output = part.output.MulScalar(part.count / f.total)
		case !part.output.RequiresGrad():
			return nil, nil
		case g == nil:
			return nil, fmt.Errorf("dist: no gradient came back to rank %d, since a later stage "+
				"detaches its input; if that is meant, freeze the stages before it", f.Rank())
		default:
			g = g.ToDevice(part.output.Device())
		}
		err := cmp.Or(f.checkOutsiders(part.output), grad.Backward(part.output, grad.OutputGrads(g)))
		if err != nil || part.input == nil {
			return nil, err
		}
		return part.input.Grad(), nil
	})
}

// checkOutsiders refuses a parameter that only this rank would train, and no checkpoint would know.
func (f *flow) checkOutsiders(output *tensor.Tensor) error {
	if f.comm == nil {
		return nil
	}
	nodes, _ := core.PostOrder(inner.Of(output).History())
	for _, n := range nodes {
		if leaf := n.Leaf; leaf != nil && leaf.OfParameter && !leaf.Frozen() && f.keys[leaf] == "" {
			return errors.New("dist: the loss trains a parameter outside the pipeline's model; " +
				"make it part of a stage, or freeze it")
		}
	}
	return nil
}
