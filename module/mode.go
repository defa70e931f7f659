package module

import (
	"sync/atomic"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

const (
	training uint32 = iota
	evaluating
	pinned // to evaluating
)

func (b *Base) getMode() uint32     { return atomic.LoadUint32(&b.mode) }
func (b *Base) setMode(mode uint32) { atomic.StoreUint32(&b.mode, mode) }

func (b *Base) changeMode(from, to uint32) { atomic.CompareAndSwapUint32(&b.mode, from, to) }

// Training reports whether the module acts as in training, so that dropout drops and
// batch norm updates its statistics. It is false in eval mode, and inside grad.Infer.
// Any goroutine may call it.
func (b *Base) Training() bool { return b.getMode() == training && !core.Inferring() }

// TrainingFor is Training for a pass over x. It is also false in a worker that a call of
// grad.Infer has handed x to.
func (b *Base) TrainingFor(x *tensor.Tensor) bool {
	return b.getMode() == training && !inner.Of(x).Mode().Inferring()
}

// Train puts m and everything in it in training mode, except what [PinEval]
// has pinned.
func Train(m Module) {
	tree := sound(walker.Walk(m))
	spreadPins(tree)
	changeModes(tree, evaluating, training)
}

// spreadPins pins what was put into a pinned module after it was pinned.
func spreadPins(tree *reflectreg.Tree) {
	done := map[*reflectreg.Node]bool{}
	for top := range tree.Distinct(reflectreg.Module) {
		if done[top] || baseOf(top).getMode() != pinned {
			continue
		}
		done[top] = true
		tree.Descend(top, func(_ []byte, n *reflectreg.Node) bool {
			if n = tree.First(n); done[n] {
				return false
			}
			if done[n] = true; n.Kind() == reflectreg.Module {
				baseOf(n).setMode(pinned)
			}
			return true
		})
	}
}

// Eval puts m and everything in it in eval mode. That does not stop gradients
// from being recorded: see grad.Without and [Freeze].
func Eval(m Module) { changeModes(sound(walker.Walk(m)), training, evaluating) }

// PinEval puts m and everything in it in eval mode and keeps it there, whatever
// [Train] is called on, until [Unpin]. It suits a frozen teacher or backbone
// inside a model that trains.
func PinEval(m Module) {
	for n := range sound(walker.Walk(m)).Distinct(reflectreg.Module) {
		baseOf(n).setMode(pinned)
	}
}

// Unpin undoes [PinEval] for m and everything in it. They stay in eval mode
// until the next [Train], which pins them again if a module around m is pinned.
func Unpin(m Module) { changeModes(sound(walker.Walk(m)), pinned, evaluating) }

func changeModes(tree *reflectreg.Tree, from, to uint32) {
	for n := range tree.Distinct(reflectreg.Module) {
		baseOf(n).changeMode(from, to)
	}
}
