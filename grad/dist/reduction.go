package dist

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/tensor"
)

// bucketBytes is large enough to hide latency and small enough to start early.
const bucketBytes = 4 << 20

// A reduction is the summing of one batch's gradients over the ranks.
type reduction struct {
	world   *World
	members []*member
	weight  float64 // of this rank's gradients
	// The buckets go in one order on all ranks, last parameters first, as a pass tends to.
	buckets []*bucket
	sent    int
}

// A bucket is gradients that travel together.
type bucket struct {
	members []*member
	backend kernels.Backend
	dtype   tensor.DType
	numel   int

	group  prim.Group     // nil on the CPU
	flat   *tensor.Tensor // once sent
	copied bool           // otherwise flat is the one member's gradient itself
}

// summedAs is Float32 for the 16-bit types too, which would lose small terms.
func summedAs(dtype tensor.DType) tensor.DType {
	if dtype == tensor.Float64 {
		return dtype
	}
	return tensor.Float32
}

func (w *World) newReduction(members []*member, weight float64) (*reduction, error) {
	r := &reduction{world: w, members: members, weight: weight}
	if w.comm == nil {
		return r, nil
	}
	var b *bucket
	for _, m := range slices.Backward(members) {
		backend, dtype, numel := inner.Of(m.Tensor).Backend(), summedAs(m.Tensor.DType()), m.Tensor.Numel()
		if b == nil || b.backend != backend || b.dtype != dtype ||
			(b.numel+numel)*dtype.Size() > bucketBytes {
			group, err := w.groupOn(backend)
			if err != nil {
				return nil, err
			}
			b = &bucket{backend: backend, dtype: dtype, group: group}
			r.buckets = append(r.buckets, b)
		}
		b.members, b.numel = append(b.members, m), b.numel+numel
	}
	return r, nil
}

// groupOn returns what joins the ranks' accelerators, or nil for the CPU. The first call
// for an accelerator is collective.
func (w *World) groupOn(backend kernels.Backend) (prim.Group, error) {
	connector, isAccelerator := backend.(prim.Connector)
	if !isAccelerator || w.groups[backend] != nil {
		return w.groups[backend], nil
	}
	var id []byte
	err := connector.CanConnect()
	if len(w.groups) > 0 {
		err = fmt.Errorf("dist: a rank trains on one GPU, and %v is its second", backend)
	}
	if err == nil && w.Rank() == 0 {
		id, err = connector.NewGroupID()
	}
	ids, err := w.exchange("connecting the GPUs", id, err)
	if err != nil {
		return nil, err
	}
	group, err := connector.JoinGroup(ids[0], w.Rank(), w.Size(), w.noteFault)
	if err != nil {
		w.lose(err)
		return nil, err
	}
	w.groups[backend] = group
	return group, nil
}

// lose gives up on the other ranks. The launcher ends them once this process exits.
func (w *World) lose(cause error) { w.ended, w.lost = cause, true }

// sendReady starts on the buckets that the pass has finished with.
func (r *reduction) sendReady() {
	for ; r.sent < len(r.buckets); r.sent++ {
		b := r.buckets[r.sent]
		if slices.ContainsFunc(b.members, func(m *member) bool { return m.pending }) {
			return
		}
		if b.flat == nil {
			b.pack(r.weight)
		}
		if b.group != nil {
			b.group.StartSum(inner.Of(b.flat).View())
		} else {
			r.world.comm.StartSum(inner.Of(b.flat).View())
		}
	}
}

func (b *bucket) pack(weight float64) {
	g := b.members[0].gradient()
	if len(b.members) == 1 && g != nil && g.DType() == b.dtype && inner.Of(g).Layout().Contiguous {
		b.flat = g.MulScalarInPlace(weight)
		return
	}
	b.flat, b.copied = inner.Public(core.New(b.backend, prim.DType(b.dtype), prim.RowMajor(b.numel), nil)), true
	for m, part := range b.parts {
		if g := m.gradient(); g != nil {
			part.CopyFrom(g)
		} else {
			part.Zero()
		}
	}
	b.flat.MulScalarInPlace(weight)
}

// parts yields each member with its place in the copy.
func (b *bucket) parts(yield func(*member, *tensor.Tensor) bool) {
	start := 0
	for _, m := range b.members {
		end := start + m.Tensor.Numel()
		if !yield(m, b.flat.Slice(0, start, end).Reshape(m.Tensor.Shape()...)) {
			return
		}
		start = end
	}
}

// finish sends the rest, even if the pass failed, since the others are waiting for it.
// Then it makes the sums the gradients.
func (r *reduction) finish(failure error) error {
	for _, m := range r.members {
		m.pending = false
	}
	if err := tensor.Try(func() { r.sendReady(); r.awaitAccelerators() }); err != nil {
		r.world.lose(cmp.Or(failure, err))
	}
	// A pass may reach a parameter and still give it no gradient. The exchange also
	// waits for the sums.
	all, err := r.world.exchange("the end of Backward",
		flagsOf(r.members, func(m *member) bool { return m.gradient() != nil }), failure)
	if err != nil {
		return err
	}
	return tensor.Try(func() {
		for _, m := range flaggedByAny(r.members, all) {
			if g := m.gradient(); g == nil {
				leaf := inner.Of(m.Tensor)
				leaf.SetGrad(core.New(leaf.Backend(), leaf.DType(), leaf.Layout().Packed(), nil))
			} else if r.world.comm == nil && r.weight != 1 {
				g.MulScalarInPlace(r.weight)
			}
		}
		for _, b := range r.buckets {
			b.unpack()
		}
	})
}

func (r *reduction) awaitAccelerators() {
	for _, group := range r.world.groups {
		group.Await()
	}
}

func (b *bucket) unpack() {
	if !b.copied {
		return
	}
	for m, part := range b.parts {
		if g := m.gradient(); g != nil {
			g.CopyFrom(part)
		}
	}
	inner.Of(b.flat).Storage().Release()
}
