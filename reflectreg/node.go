package reflectreg

import (
	"reflect"
	"unsafe"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// A Kind says what a [Node] is.
type Kind uint8

// The kinds of node.
const (
	Container Kind = iota // a slice, array, map or plain struct
	Module                // a struct that embeds the Walker's Base
	Parameter             // a *grad.Parameter; its parametrizations stand under it
	Buffer                // a *tensor.Tensor tagged as a buffer
	Stream                // a *tensor.Generator
	Untracked             // an untagged *tensor.Tensor, which only [Walker.Survey] lists
	Empty                 // a nil that could be one of the above
)

// A slot is a field, an element or a map's entry: something that can be assigned.
type slot struct {
	name    string // what it adds to its parent's key
	plan    *plan  // of its declared type
	address unsafe.Pointer
	field   *field // the field that it is, or else the nearest around it
	parent  int32  // the node that it belongs to, or -1 for the model's slot

	inline   bool // it adds nothing to the key, not even a dot
	attached bool // it holds a parametrization of its parent
	// Go gives no address to a map's entry or to a struct in an interface, so a walk
	// copies those. A copied slot is in such a copy, and assigning it is not enough.
	copied bool
}

// A Node is one place in a model: a slot, and the value that it leads to. For
// a field Head of an interface type that holds a *Linear, the slot is the field
// and the value is the Linear struct.
//
// The same value may stand in several places: what it holds is then listed
// only under the first.
type Node struct {
	slot slot
	plan *plan          // of the value, or of what was nil
	at   unsafe.Pointer // the value, or nil; for a slice or map, its header

	index int32
	first int32 // the first node with this value
	end   int32 // the nodes after index and before end are under this one; zero until they are walked

	kind      Kind
	byPointer bool // the slot points to the value, and does not contain it
	merged    bool
}

// Kind says what the node is.
func (n *Node) Kind() Kind { return n.kind }

// Tied reports whether the node's value stands in an earlier place too.
func (n *Node) Tied() bool { return n.first != n.index }

// Transient reports whether the node is tagged as not to be saved.
func (n *Node) Transient() bool { return n.slot.field.transient }

// Merged reports whether the node is embedded or inline in a module, and so
// has that module's key.
func (n *Node) Merged() bool { return n.merged }

// Attached reports whether the node is a parametrization of its parent.
func (n *Node) Attached() bool { return n.slot.attached }

// Name returns what the node adds to its parent's key, which may be nothing.
func (n *Node) Name() string { return n.slot.name }

// Parameter returns the value of a node of kind Parameter.
func (n *Node) Parameter() *grad.Parameter { return (*grad.Parameter)(n.at) }

// Tensor returns the value of a node of kind Buffer or Untracked.
func (n *Node) Tensor() *tensor.Tensor { return (*tensor.Tensor)(n.at) }

// Value returns the node's value: a struct by pointer, and nil if it is Empty.
func (n *Node) Value() any {
	if n.kind == Empty {
		return nil
	}
	pointer := reflect.NewAt(n.plan.typ, n.at)
	isAddressableStruct := n.plan.walkAs == reflect.Struct && !n.isCopy()
	if n.byPointer || isAddressableStruct || n.plan.ownsBase {
		return pointer.Interface()
	}
	return pointer.Elem().Interface()
}

func (n *Node) reflected() reflect.Value { return reflect.NewAt(n.plan.typ, n.at).Elem() }

func (s *slot) reflected() reflect.Value { return reflect.NewAt(s.plan.typ, s.address).Elem() }

// isBoxed reports whether the slot is an interface that holds the value itself,
// as any(Config{}) does.
func (n *Node) isBoxed() bool { return n.slot.plan.walkAs == reflect.Interface && !n.byPointer }

// isCopy reports whether the value is in a copy that the walk made.
func (n *Node) isCopy() bool { return n.isBoxed() || n.slot.copied && !n.byPointer }

// isVariable reports whether the slot points to something that itself refers to
// more, as a **Linear or a *[]Layer does. That is walked as a container of one.
func (n *Node) isVariable() bool {
	switch n.plan.walkAs {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		return n.byPointer
	}
	return false
}

func (n *Node) classify() Kind {
	switch kind := n.plan.kind; {
	case n.at == nil:
		return Empty
	case kind != Module && !n.byPointer: // a parameter, tensor or stream counts only by pointer
		return Container
	case kind == Untracked && n.slot.field.buffer:
		return Buffer
	default:
		return kind
	}
}
