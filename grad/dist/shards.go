package dist

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Shards trains a model of which each rank stores a share of every parameter.
type Shards struct {
	replica *Replica
	total   float64 // of the examples on all ranks, in the batch so far
	weight  float64 // of this rank's gradients, in the running pass
}

// Shard is [World.Replicate] for a model that is too large to train on one rank. Afterwards each
// rank stores an equal share of every parameter's rows, and so of the gradients and of the state
// of an optimizer. Call it once any weights are loaded, and before restoring a checkpoint. A model
// that does not fit a GPU moves there afterwards. It is collective.
//
// From here on a parameter's Value gathers the whole, so forward passes are collective, and so are
// clipping, an optimizer's Step and a state.Checkpoint. In a world of one the model stays as it is.
func (w *World) Shard(model module.Module) (*Shards, error) {
	entries, err := module.Entries(model)
	if err := w.share("Shard", cmp.Or(err, checkDivisible(entries))); err != nil {
		return nil, err
	}
	r, err := w.Replicate(model)
	if err != nil {
		return nil, err
	}
	s := &Shards{replica: r}
	if r.sharded = w.comm != nil; r.sharded {
		err = tensor.Try(func() {
			for _, m := range r.members {
				s.cut(m)
			}
		})
		runtime.GC() // so that the gradients can have the memory of the whole model
	}
	if err := w.share("the end of Shard", err); err != nil {
		return nil, err
	}
	return s, nil
}

// cut keeps this rank's rows of m. Zeros fill up the last shards, so that all have one shape.
func (s *Shards) cut(m *member) {
	w, whole := s.replica.world, inner.Unmarked(m.Tensor)
	rows := 1
	if whole.Rank() > 0 {
		rows = whole.Size(0)
	}
	each := (rows + w.Size() - 1) / w.Size()
	from, to := min(rows, each*w.Rank()), min(rows, each*(w.Rank()+1))
	own := whole.Factory().Zeros(withRows(whole, each)...)
	own.Slice(0, 0, to-from).CopyFrom(whole.Reshape(withRows(whole, rows)...).Slice(0, from, to))

	p := &shard{portion{w, m.Keys[0], whole.Shape()}, s, m, len(w.shards)}
	w.shards = append(w.shards, p)
	keepOnly(m.Entry, own, p)
}

// Backward is [Replica.Backward], but leaves each rank with the gradient of its shards alone. All
// ranks must have read the same parameters in the same order, except those with a count of 0.
func (s *Shards) Backward(loss *tensor.Tensor, count int, opts ...grad.Option) error {
	r := s.replica
	if !r.sharded {
		return r.Backward(loss, count, opts...)
	}
	err := s.addPart(loss, count, opts)
	if s.total = 0; err == nil {
		err = r.finishGradients()
	}
	return r.endBatch(err)
}

// Accumulate is [Replica.Accumulate], but collective: all ranks need the same number of parts.
func (s *Shards) Accumulate(loss *tensor.Tensor, count int, opts ...grad.Option) error {
	r := s.replica
	if !r.sharded {
		return r.Accumulate(loss, count, opts...)
	}
	if err := s.addPart(loss, count, opts); !errors.Is(err, errNoExamples) {
		r.failure = err
	}
	r.awaitNextPart()
	return r.failure
}

// addPart makes the gradients those of the mean loss over the batch so far.
func (s *Shards) addPart(loss *tensor.Tensor, count int, opts []grad.Option) error {
	r, w := s.replica, s.replica.world
	defer w.releaseGathered(0)
	loss, outsiders, err := r.prepare(loss, count)
	if err := w.catchUp(loss == nil, cmp.Or(r.failure, err, s.checkGathered(loss))); err != nil {
		return err
	}
	total, _, err := r.agree(nil)
	if err != nil {
		return err
	}
	err = tensor.Try(func() {
		for _, m := range r.members {
			if g := m.gradient(); g != nil {
				g.MulScalarInPlace(s.total / total)
			}
		}
	})
	s.total, s.weight = total, float64(r.unit)/total
	if loss == nil {
		r.arrived = func(*member) {}
		defer func() { r.arrived = nil }()
	} else if err == nil {
		if err = r.differentiate(loss, outsiders, opts, func(*member) {}); w.failed {
			return err
		}
	}
	return w.catchUp(loss == nil, err)
}

// checkGathered refuses a loss, which may be nil, that takes a shard for the parameter.
func (s *Shards) checkGathered(loss *tensor.Tensor) error {
	if !inner.Of(loss).RequiresGrad() {
		return nil
	}
	keys := map[*core.Leaf]string{}
	for _, m := range s.replica.members {
		keys[m.leaf()] = m.Keys[0]
	}
	nodes, _ := core.PostOrder(inner.Of(loss).History())
	ungathered := map[*core.Node]string{} // the key of a shard that a node's result is computed from
	for _, n := range nodes {
		key := keys[n.Leaf]
		for _, input := range n.Inputs {
			if input.From != nil && n.Op != gatherOp {
				key = cmp.Or(key, ungathered[input.From.Node])
			}
		}
		ungathered[n] = key
	}
	if key := ungathered[nodes[len(nodes)-1]]; key != "" {
		return fmt.Errorf("dist: the loss reads the Stored tensor of %q, which is only "+
			"this rank's shard; read its Value", key)
	}
	return nil
}

// OnFirst is [World.OnFirst] with the whole model, as for state.Save. While fn runs, the parameters
// and buffers of rank 0 are whole copies on the CPU, which it must not change.
func (s *Shards) OnFirst(fn func() error) error {
	r, w := s.replica, s.replica.world
	if !r.sharded {
		return w.OnFirst(fn)
	}
	_, err := r.parameters()
	if err := w.share("Shards.OnFirst", err); err != nil {
		return err
	}
	return w.onFirstWithWhole(r.model, func(e module.Entry) (*tensor.Tensor, error) {
		defer w.releaseGathered(0)
		t := inner.Of(e.Tensor).Detached(nil)
		if e.Parameter != nil {
			t = t.Portion().Value(t)
		}
		if w.Rank() > 0 {
			return nil, nil
		}
		return copyToCPU(inner.Public(t)), nil
	}, fn)
}
