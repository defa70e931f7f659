package dist

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
)

// Ranks take turns on sharded parameters: before any data move, each says what it is about to do.
// A rank without examples says nothing, and does as the others do.
//
// How often a Value is gathered again can depend on a rank's data, such as the length of its
// sequences. So the other ranks serve that request, and then repeat their own.

// An action is what a rank does in a turn.
type action int

const (
	gathering   action = iota
	regathering        // a Value that was released
	differentiating
	waiting // for the others, at either end of a backward pass
)

// newRequest returns what a rank says: the action, the index of the shard, and both in words.
func newRequest(a action, index int, words string) []byte {
	return append(appendFloats(nil, float64(a), float64(index)), words...)
}

func cutRequest(request []byte) (a action, index int, words []byte) {
	numbers, words := cutFloats(request, 2)
	return action(numbers[0]), int(numbers[1]), words
}

func (p *shard) request(a action) []byte {
	verb, t := "reads", p.member.Tensor
	if a == differentiating {
		verb = "differentiates"
	}
	return newRequest(a, p.index, fmt.Sprintf("%s %q (%v on %s)", verb, p.key, t.DType(), kindOf(t)))
}

// takeTurn returns the request of all ranks that have one, or nil if none has.
func (w *World) takeTurn(own []byte, failure error) ([]byte, error) {
	for {
		all, err := w.exchange("a sharded parameter", own, failure)
		if err != nil {
			return nil, err
		}
		asker := slices.IndexFunc(all, isRegathering)
		if asker < 0 {
			return w.agreeOn(all)
		}
		if bytes.Equal(all[asker], own) {
			return own, nil
		}
		failure = w.serve(all[asker])
	}
}

func isRegathering(request []byte) bool {
	return bytes.HasPrefix(request, appendFloats(nil, float64(regathering)))
}

// agreeOn returns the one request that ranks have made.
func (w *World) agreeOn(all [][]byte) (agreed []byte, _ error) {
	first := 0
	for rank, theirs := range all {
		switch {
		case len(theirs) == 0:
		case agreed == nil:
			agreed, first = theirs, rank
		case !bytes.Equal(theirs, agreed):
			_, _, one := cutRequest(agreed)
			_, _, other := cutRequest(theirs)
			w.failed = true
			return nil, fmt.Errorf("dist: the ranks use a sharded model differently: "+
				"rank %d %s while rank %d %s; all must read the same parameters in the same order",
				first, one, rank, other)
		}
	}
	return agreed, nil
}

// catchUp returns when all ranks have called it. Until then an idle rank serves the others.
func (w *World) catchUp(idle bool, failure error) error {
	var own []byte
	if !idle {
		own = newRequest(waiting, 0, "is done with them")
	}
	for {
		request, err := w.takeTurn(own, failure)
		if request == nil {
			return err
		}
		if a, _, _ := cutRequest(request); a == waiting {
			return nil
		}
		failure = w.serve(request)
	}
}

// serve takes part in another rank's turn: this one gives its shard, or gets its gradient.
func (w *World) serve(request []byte) error {
	a, index, _ := cutRequest(request)
	p := w.shards[index]
	if !bytes.Equal(request, p.request(a)) {
		p.lose(fmt.Errorf("dist: %q has another dtype or device on rank %d", p.key, p.Rank()))
		return p.ended
	}
	stored := p.member.Tensor
	if a != differentiating {
		return p.move(func(group prim.Group) { inner.Of(stored).Backend().Free(p.gather(group)) })
	}
	var part *core.Tensor
	if err := p.move(func(group prim.Group) { part = p.scatter(group, nil) }); err != nil {
		return err
	}
	defer part.Storage().Release()
	p.member.pending = true
	return grad.Backward(stored, grad.OutputGrads(inner.Public(part)))
}
