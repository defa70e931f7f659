package dist

import (
	"fmt"

	"github.com/strut/strut/grad/dist/internal/mpi"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// mostGathered parameters stay whole, which is as many as a layer of an LSTM reads at once. An
// older one is released, and gathered again if an op or its derivative reads it.
const mostGathered = 4

const gatherOp = "GatherShards"

// A shard is this rank's portion of one parameter.
type shard struct {
	portion
	owner  *Shards
	member *member
	index  int // in World.shards
}

func (*shard) IsShard() bool { return true }

// Value is the op that gathers. Its derivative sums over the ranks and scatters.
func (p *shard) Value(stored *core.Tensor) *core.Tensor {
	stored.View() // refuses a grad.Function that would cut the gradient
	whole := core.NewFetched(stored, p.shape, &reading{p, editionOf(p.member.Tensor), gathering})
	core.FinishJoint(gatherOp, core.Composed, stored.Mode(),
		[]*core.Tensor{whole}, []*core.Tensor{stored}, nil,
		&core.Joint{Gradients: p.gradients, FirstOrderOnly: true})
	return whole
}

func (p *shard) gradients(grads, _ []*core.Tensor, _ []bool) []*core.Tensor {
	var failure error
	if p.owner.replica.arrived == nil {
		failure = fmt.Errorf("%q is sharded, so only the Backward of its Shards can give it a "+
			"gradient; call that, or leave it out with grad.OnlyIn", p.key)
	}
	var part *core.Tensor
	p.together(differentiating, failure, func(group prim.Group) { part = p.scatter(group, grads[0]) })
	return []*core.Tensor{part}
}

// A reading is one call of Value, and the source of its result.
type reading struct {
	*shard
	of   edition
	next action
}

func (r *reading) MakeRoom() { r.releaseGathered(mostGathered - 1) }

func (r *reading) Fetch(s *core.Storage) (whole *prim.Memory) {
	var failure error
	if editionOf(r.member.Tensor) != r.of {
		failure = fmt.Errorf("%w: the sharded %q was stepped, loaded or moved since this Value of it "+
			"was read; to keep a Value, Clone it", core.ErrChanged, r.key)
	}
	r.together(r.next, failure, func(group prim.Group) { whole = r.gather(group) })
	r.gathered, r.next = append(r.gathered, s), regathering
	return whole
}

// releaseGathered leaves only the newest whole parameters in memory.
func (w *World) releaseGathered(keep int) {
	for ; len(w.gathered) > keep; w.gathered = w.gathered[1:] {
		w.gathered[0].Release()
	}
}

// together moves data once all ranks agree to, and otherwise panics as an op does.
func (p *shard) together(a action, failure error, move func(prim.Group)) {
	_, err := p.takeTurn(p.request(a), failure)
	if err == nil {
		err = p.move(move)
	}
	if err != nil {
		panic(core.NewError(gatherOp, err))
	}
}

// move calls fn, for which the other ranks are waiting, with the group of p's device.
func (p *shard) move(fn func(prim.Group)) error {
	group, err := p.groupOn(inner.Of(p.member.Tensor).Backend())
	if err != nil {
		return err
	}
	if err := tensor.Try(func() { fn(group) }); err != nil {
		p.lose(err)
		return err
	}
	return nil
}

// gather returns all ranks' shards end to end.
func (p *shard) gather(group prim.Group) *prim.Memory {
	stored := inner.Of(p.member.Tensor).Detached(nil)
	part := stored.View()
	whole := prim.View{
		Layout: prim.RowMajor(p.Size() * part.Numel), DType: part.DType,
		Memory: stored.Backend().Alloc(p.Size() * part.Numel * part.DType.Size()),
	}
	if group != nil {
		group.Gather(whole, part)
	} else {
		p.comm.AllGather(mpi.Bytes(whole), mpi.Bytes(part))
	}
	return whole.Memory
}

// scatter returns this rank's rows of the weighted sum of every rank's g. Nil stands for zeros.
func (p *shard) scatter(group prim.Group, g *core.Tensor) *core.Tensor {
	stored, dtype := inner.Of(p.member.Tensor), prim.DType(summedAs(p.member.Tensor.DType()))
	whole := core.New(stored.Backend(), dtype, prim.RowMajor(p.Size()*stored.Layout().Numel), nil)
	defer whole.Storage().Release()
	flat, filled := inner.Public(whole), 0
	var mode *core.Mode // of the pass, which then reuses the result's memory
	if g != nil {
		filled, mode = g.Layout().Numel, g.Mode()
		flat.Slice(0, 0, filled).Reshape(p.shape...).
			CopyFrom(inner.Public(g.Detached(nil))).MulScalarInPlace(p.owner.weight)
	}
	flat.Slice(0, filled, flat.Numel()).Zero()

	part := core.New(stored.Backend(), dtype, stored.Layout().RowMajor(), mode)
	if group != nil {
		group.SumParts(part.View(), whole.View())
	} else {
		p.comm.SumParts(part.View(), whole.View())
	}
	return part
}
