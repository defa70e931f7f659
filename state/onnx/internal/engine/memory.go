package engine

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A scope releases what an op computes as soon as no value of the frame holds it, so that the next
// op finds that memory in the cache. A storage's Holds counts the values that view it.
type scope struct {
	arena core.Arena
	outer *core.Mode
	leave func()
}

// enterScope marks the inputs in place. It returns nil outside grad.Infer, where a graph or a hook
// may hold any tensor.
func enterScope(inputs []Value) *scope {
	s := &scope{arena: core.Arena{Weak: true}}
	for _, v := range inputs {
		s.outer = s.outer.Join(inner.Of(v.Tensor).Mode())
	}
	if !s.outer.Inferring() || !s.outer.NoGrad() || module.AnyHooks() {
		return nil
	}
	var mode *core.Mode
	mode, s.leave = s.outer.Enter(core.ScopeMark(&s.arena))
	for i, v := range inputs {
		inputs[i].Tensor = inner.Public(inner.Of(v.Tensor).Alias(mode))
	}
	return s
}

// each calls fn with those storages of v that were allocated in the scope.
func (s *scope) each(v Value, fn func(*core.Storage)) {
	visit := func(t *tensor.Tensor) {
		if t != nil && inner.Of(t).Storage().In(&s.arena) {
			fn(inner.Of(t).Storage())
		}
	}
	visit(v.Tensor)
	for _, t := range v.Sequence {
		visit(t)
	}
}

// after releases the temporaries of a step, and the values that it was the last to read.
func (s *scope) after(done *step, values []Value) {
	for _, slot := range done.outputs {
		if slot != noSlot {
			s.each(values[slot], func(storage *core.Storage) { storage.Holds++ })
		}
	}
	for _, slot := range done.lastUses {
		s.each(values[slot], func(storage *core.Storage) {
			if storage.Holds--; storage.Holds == 0 {
				storage.Release()
			}
		})
	}
	s.arena.Sweep()
}

// end leaves the outputs to the caller's scope.
func (s *scope) end(outputs []Value) {
	for _, v := range outputs {
		s.each(v, func(storage *core.Storage) {
			storage.Holds = 0
			s.arena.HandOver(storage, s.outer)
		})
	}
	s.leave()
	s.arena.Sweep()
}
