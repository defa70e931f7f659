// Package formula writes elementwise functions of several steps as data. A back end can run them
// on pieces that stay in the cache, and package tensor can replay them as ops, for derivatives.
package formula

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// A Definition computes a result from tensors, and then from numbers.
type Definition interface {
	func(a Term) Term | func(a, b Term) Term | func(a, b, c Term) Term |
		func(a, b, c, d Term) Term | func(a, b, c, d, e Term) Term
}

// New returns the formula of a definition whose first parameters are so many tensors.
func New[D Definition](tensors int, definition D) *prim.Formula {
	var p [5]Term
	for i := range p {
		p[i] = &node{term: prim.Term{Kind: prim.TensorTerm, Index: i}}
		if i >= tensors {
			p[i].term = prim.Term{Kind: prim.NumberTerm, Index: i - tensors}
		}
	}
	var result Term
	switch f := any(definition).(type) {
	case func(a Term) Term:
		result = f(p[0])
	case func(a, b Term) Term:
		result = f(p[0], p[1])
	case func(a, b, c Term) Term:
		result = f(p[0], p[1], p[2])
	case func(a, b, c, d Term) Term:
		result = f(p[0], p[1], p[2], p[3])
	case func(a, b, c, d, e Term) Term:
		result = f(p[0], p[1], p[2], p[3], p[4])
	}
	f := &prim.Formula{}
	list(f, result, map[Term]int{})
	assignSlots(f)
	if len(f.Terms) > prim.MaxTerms || f.Slots > prim.MaxSlots || tensors > prim.MaxFormulaTensors {
		panic("strut: a formula has too many terms, slots or tensors")
	}
	return f
}

// list adds n to f after its arguments, unless it is there, and returns its place.
func list(f *prim.Formula, n Term, places map[Term]int) int {
	if place, listed := places[n]; listed {
		return place
	}
	term := n.term
	for _, arg := range n.args {
		term.Args = append(term.Args, list(f, arg, places))
	}
	places[n], f.Terms = len(f.Terms), append(f.Terms, term)
	return places[n]
}

// assignSlots reuses a buffer once its term has been read for the last time. A number has one
// to itself, so that it is filled only once.
func assignSlots(f *prim.Formula) {
	lastRead, buffered := make([]int, len(f.Terms)), make([]bool, len(f.Terms))
	for i, term := range f.Terms {
		for position, arg := range term.Args {
			lastRead[arg] = i
			takesNumbers := term.Kind == prim.BinaryTerm || term.Kind == prim.BoundedTerm
			buffered[arg] = buffered[arg] || !takesNumbers || position == 0
		}
	}
	var free []int
	for i := range f.Terms {
		term := &f.Terms[i]
		for _, arg := range term.Args {
			if read := f.Terms[arg]; lastRead[arg] == i && !read.IsScalar() &&
				!slices.Contains(free, read.Slot) {
				free = append(free, read.Slot)
			}
		}
		switch last := len(free) - 1; {
		case term.IsScalar() && !buffered[i]:
			term.Slot = prim.NoSlot
		case term.IsScalar() || last < 0:
			term.Slot = f.Slots
			f.Slots++
		default:
			term.Slot, free = free[last], free[:last]
		}
	}
}
