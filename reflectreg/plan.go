package reflectreg

import (
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/strut/strut/internal/nntag"
)

// A plan is what a walk needs to know of a type. It never changes once published.
//
//	type            kind       walkAs     holds
//	Linear          Module     Struct     state
//	[]*Linear       Container  Slice      state
//	tensor.Tensor   Untracked  Invalid    a tensor
//	any             Container  Interface  unknown
//	chan *Linear    Container  Invalid    state, and it is sealed
//	map[string]int  Container  Map        nothing, so no walk enters it
type plan struct {
	typ    reflect.Type
	kind   Kind         // of a node that points to such a value, whatever its tag
	walkAs reflect.Kind // Invalid if a walk does not look inside
	holds  contents
	elem   *plan
	key    *plan   // of a sealed map
	fields []field // without those that can hold nothing

	sealed       bool // a container that a walk cannot enter, so state in it is a fault
	ownsBase     bool // the module's Base is inside the struct, not behind a pointer
	keysMayClash bool // only a walk can tell whether the struct's keys differ

	lastSize atomic.Int64 // nodes in the last tree with this root, to allocate once
}

// contents says what values of a type can hold, at any depth.
type contents uint8

const (
	holdsState   contents = 1 << iota // a parameter, a buffer, a module or an interface meant for one
	holdsStream                       // apart from state, since a stream may be nil
	holdsTensor                       // an untagged tensor
	holdsUnknown                      // an interface
	holdsFault                        // a field with a bad tag
)

// tracked is what every walk looks for.
const tracked = holdsState | holdsStream | holdsUnknown | holdsFault

func (c contents) any(of contents) bool { return c&of != 0 }

// inherited returns what the type holds through its fields, elements and keys.
func (p *plan) inherited() (holds contents) {
	for i := range p.fields {
		holds |= p.fields[i].holds()
	}
	if p.elem != nil {
		holds |= p.elem.holds
	}
	if p.key != nil {
		holds |= p.key.holds
	}
	// The io.Writer in a log.Logger is not there to hold layers. A standard type
	// is searched only if its type arguments bring in ours.
	isStandard := p.walkAs == reflect.Struct && nntag.Standard(p.typ.PkgPath())
	holdsOurs := holds.any(holdsState | holdsTensor)
	// What is in a chan any cannot be looked at. The entries of a sealed map can.
	isUnreadable := p.sealed && p.key == nil
	if isUnreadable || isStandard && !holdsOurs {
		holds &^= holdsUnknown
	}
	return holds
}

// prune drops the fields that can hold nothing and settles the keys of the rest.
func (p *plan) prune() {
	p.fields = slices.DeleteFunc(p.fields, func(f field) bool { return f.holds() == 0 })
	taken := map[string]bool{}
	for i := range p.fields {
		f := &p.fields[i]
		f.key, f.rules = f.keyOrInline(), f.rulesIn(p)
		// An inline field, or one named "a.w", may give the key that a sibling "a" gives.
		mayOverlap := f.key == "" || strings.Contains(f.key, ".")
		if taken[f.key] || mayOverlap && len(p.fields) > 1 {
			p.keysMayClash = true
		}
		taken[f.key] = true
	}
}
