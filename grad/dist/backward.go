package dist

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// A batch is what this rank has differentiated since the last Backward.
type batch struct {
	begun bool
	count int
	// The gradients are the sum over count examples divided by unit, the size of the first
	// part. That keeps them in the range of a 16-bit type, and one part exact.
	unit    int
	sources []source
	failure error
}

// Accumulate differentiates one part of a batch and sends nothing. The arguments are those
// of Backward, which takes the last part; the gradients mean nothing until then. Ranks may
// have different numbers of parts.
func (r *Replica) Accumulate(loss *tensor.Tensor, count int, opts ...grad.Option) error {
	if r.failure != nil {
		return r.failure
	}
	loss, outsiders, err := r.prepare(loss, count)
	if r.failure = err; err == nil {
		r.failure = r.differentiate(loss, outsiders, opts, func(*member) {})
	}
	r.awaitNextPart()
	return r.failure
}

func (r *Replica) awaitNextPart() {
	for _, m := range r.members {
		m.left = m.gradient()
		m.leaf().SetAccumulating(true)
	}
}

// Backward adds to each parameter the gradient of the mean loss over all ranks' examples,
// those given to Accumulate included. loss is the mean over this rank's count examples or
// tokens; if count is 0 it is ignored and may be nil. A parameter that no rank used gets no
// gradient. Gradients are sent while the pass runs. After it, all ranks have rank 0's buffers,
// except transient ones.
//
// It refuses batches from loaders that are not the ranks' shards of one, unless they have
// data.PerRank. It is collective. If it fails on one rank it fails on all, and drops the
// gradients.
func (r *Replica) Backward(loss *tensor.Tensor, count int, opts ...grad.Option) error {
	return r.endBatch(r.backward(loss, count, opts))
}

func (r *Replica) endBatch(err error) error {
	core.NoteTraining() // also with an empty share, so that all ranks count the same epochs
	for _, m := range r.members {
		m.leaf().SetAccumulating(false)
		if m.earlier, m.left = nil, nil; err != nil && !r.world.lost {
			m.Parameter.ZeroGrad()
		}
	}
	r.batch = batch{}
	return err
}

func (r *Replica) backward(loss *tensor.Tensor, count int, opts []grad.Option) error {
	loss, outsiders, err := r.prepare(loss, count)
	total, used, err := r.agree(cmp.Or(r.failure, err))
	if err != nil {
		return err
	}
	sum, err := r.world.newReduction(used, float64(r.unit)/total)
	if err != nil {
		return err
	}
	send := func(*member) {
		// Ranks that use different parameters would start these and Sum's exchanges in different orders.
		if r.world.sums.count == 0 {
			sum.sendReady()
		}
	}
	if err := sum.finish(r.differentiate(loss, outsiders, opts, send)); err != nil {
		return err
	}
	return r.finishGradients()
}

// finishGradients adds those from before the batch, and shares the buffers.
func (r *Replica) finishGradients() error {
	if r.steps++; r.world.comm != nil {
		if err := r.shareBuffers(); err != nil {
			return err
		}
	}
	return tensor.Try(func() {
		for _, m := range r.members {
			if g := m.gradient(); g == nil {
				inner.Of(m.Tensor).SetGrad(inner.Of(m.earlier))
			} else if m.earlier != nil {
				g.AddInPlace(m.earlier)
			}
		}
	})
}

// prepare counts a part into the batch and marks the members that it reaches. It returns the
// weighted loss, nil for an empty part, and the other parameters that no replica looks after.
func (r *Replica) prepare(
	loss *tensor.Tensor, count int,
) (weighted *tensor.Tensor, outsiders []*core.Leaf, err error) {
	for _, m := range r.members {
		if m.pending = false; !r.begun {
			m.earlier = m.gradient()
			inner.Of(m.Tensor).SetGrad(nil)
		} else if m.gradient() != m.left {
			err = cmp.Or(err, fmt.Errorf("dist: the gradient of %q was dropped between Accumulate and Backward; "+
				"call ZeroGrad before a batch's first part", m.Keys[0]))
		}
	}
	r.begun = true
	if err = cmp.Or(err, checkCount(count), r.noteSources()); err != nil || count == 0 {
		return nil, nil, err
	}
	if loss == nil {
		return nil, nil, fmt.Errorf("dist: the loss is nil, but the count is %d and not 0", count)
	}
	r.count, r.unit = r.count+count, cmp.Or(r.unit, count)
	err = tensor.Try(func() {
		if count != r.unit {
			loss = loss.MulScalar(float64(count) / float64(r.unit))
		}
		if !loss.RequiresGrad() {
			return // grad.Backward says why
		}
		nodes, _ := core.PostOrder(inner.Of(loss).History())
		reached := map[*core.Leaf]bool{}
		for _, n := range nodes {
			if leaf := n.Leaf; leaf != nil && !leaf.Frozen() {
				if reached[leaf] = true; leaf.OfParameter && leaf.Accumulated == nil {
					outsiders = append(outsiders, leaf)
				}
			}
		}
		for _, m := range r.members {
			m.pending = reached[m.leaf()]
		}
	})
	return loss, outsiders, err
}

var errOutsider = errors.New("the loss trains a parameter outside the replicated model, in which the ranks would drift apart; " +
	"make it part of the model, freeze it, or leave it out with grad.OnlyIn")

func (r *Replica) differentiate(
	loss *tensor.Tensor, outsiders []*core.Leaf, opts []grad.Option, arrived func(*member),
) error {
	if loss == nil {
		return r.world.whileSumming(0, nil)
	}
	r.arrived = arrived
	for _, leaf := range outsiders {
		leaf.Accumulated = func() { panic(core.NewError("Backward", errOutsider)) }
	}
	defer func() {
		r.arrived = nil
		for _, leaf := range outsiders {
			leaf.Accumulated = nil
		}
	}()
	pass := func() error { return grad.Backward(loss, opts...) }
	if r.sharded { // the next turn waits for the others, whom an idle rank is serving
		return r.world.weighingSums(float64(r.unit), pass)
	}
	return r.world.whileSumming(float64(r.unit), pass)
}

// agree checks that the replicas are still alike and moves their streams on. It returns the
// number of examples on all ranks, and the members that some rank has a gradient for.
func (r *Replica) agree(failure error) (total float64, used []*member, err error) {
	w := r.world
	var description, body []byte
	var samples []float64
	var streams []*tensor.Generator
	entries, err := r.parameters()
	if failure = cmp.Or(failure, err); failure == nil && w.comm != nil {
		description = fmt.Appendf(describe(entries, r.model), "a replica at step %d\n", r.steps)
		if !r.sharded && (r.steps == 0 || r.steps%sampleEvery == 1) {
			failure = tensor.Try(func() { samples = samplesOf(entries) })
		}
		streams = w.streamsOf(r.model)
		for _, stream := range streams {
			stream.Uint64() // so that the others get new streams even if rank 0 drew nothing
		}
	}
	digest := sha256.Sum256(description)
	body = appendFloats(appendFloats(append(body, digest[:]...), float64(r.count)), samples...)
	body = appendSources(body, r.sources)
	body = append(body, flagsOf(r.members, func(m *member) bool {
		return m.pending || m.gradient() != nil
	})...)
	if w.Rank() == 0 {
		body = appendPositions(body, streams...)
	}
	all, err := w.exchange("Backward", body, failure)
	if err != nil {
		return 0, nil, err
	}
	for _, theirs := range all {
		if !bytes.HasPrefix(theirs, digest[:]) {
			return 0, nil, w.compareModels("comparing the models", description, nil)
		}
	}
	var first []float64
	sources := make([][]source, len(all))
	for rank, theirs := range all {
		var numbers []float64
		if numbers, all[rank] = cutFloats(theirs[len(digest):], 1+len(samples)); rank == 0 {
			first = numbers
		}
		if err := compareSamples(entries, first[1:], numbers[1:], rank); err != nil {
			return 0, nil, err
		}
		sources[rank], all[rank] = cutSources(all[rank])
		total += numbers[0]
	}
	if err := compareSources(sources); err != nil {
		return 0, nil, err
	}
	if total == 0 {
		return 0, nil, errNoExamples
	}
	if w.comm != nil {
		w.deriveStreams(all[0][len(r.members):], streams...)
	}
	return total, flaggedByAny(r.members, all), nil
}

func flagsOf[T any](items []T, holds func(T) bool) []byte {
	flags := make([]byte, len(items))
	for i, item := range items {
		if holds(item) {
			flags[i] = 1
		}
	}
	return flags
}

func flaggedByAny[T any](items []T, flagsByRank [][]byte) (flagged []T) {
	for i, item := range items {
		for _, flags := range flagsByRank {
			if flags[i] != 0 {
				flagged = append(flagged, item)
				break
			}
		}
	}
	return flagged
}
