package reflectreg

import (
	"iter"
	"reflect"
	"slices"
	"strings"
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

// A Node is one place in a model. The same value may stand in several places:
// what it holds is then listed only under the first.
type Node struct {
	name   string
	plan   *plan
	at     unsafe.Pointer // the value; for a slice or map, its header
	slot   unsafe.Pointer // the field or element that holds or points to the value
	holder *plan          // of the slot
	field  *field         // the nearest around it, for messages

	index, parent, first int32
	end                  int32 // the nodes before end are under this one; zero while they are walked
	reaches              int32 // the earliest unfinished node that this one leads back to
	module               int32 // the nearest module, itself included

	kind  Kind
	mode  mode
	where placement
}

// A placement says how a node's value hangs from its parent.
type placement uint8

const (
	named     placement = 1 << iota // it adds its name to the key
	merged                          // it has the key of the module around it
	attached                        // it is a parametrization
	mapEntry                        // the slot is a copy of a map's entry
	slotCopy                        // the slot is, or is within, a copy
	boxed                           // the value is a copy of what the slot's interface holds
	valueCopy                       // the value is, or is within, a copy
	pointedTo                       // the slot points to the value
)

// Kind says what the node is.
func (n *Node) Kind() Kind { return n.kind }

// Tied reports whether the node's value stands in an earlier place too.
func (n *Node) Tied() bool { return n.first != n.index }

// Transient reports whether the node is tagged as not to be saved.
func (n *Node) Transient() bool { return n.mode&modeTransient != 0 }

// Merged reports whether the node is embedded or inline in a module, and so
// has that module's key.
func (n *Node) Merged() bool { return n.where&merged != 0 }

// Attached reports whether the node is a parametrization of its parent.
func (n *Node) Attached() bool { return n.where&attached != 0 }

// Name returns what the node adds to its parent's key, which may be nothing.
func (n *Node) Name() string { return n.name }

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
	if n.where&pointedTo != 0 || n.plan.form == formStruct && n.where&valueCopy == 0 {
		return pointer.Interface()
	}
	return pointer.Elem().Interface()
}

// A Tree is what a model held when it was walked. Its order is depth first:
// fields as declared, elements by index, map entries by key.
type Tree struct {
	walker *Walker
	nodes  []Node
	faults []fault

	keysMayClash bool // with those of what a walk along a path left out
}

// Root returns the node of the model itself.
func (t *Tree) Root() *Node { return &t.nodes[0] }

// Parent returns the node that holds n, or nil for the root.
func (t *Tree) Parent(n *Node) *Node {
	if n.parent < 0 {
		return nil
	}
	return &t.nodes[n.parent]
}

// First returns the first node that has n's value.
func (t *Tree) First(n *Node) *Node { return &t.nodes[n.first] }

// Distinct yields the first node of each value of the given kinds.
func (t *Tree) Distinct(kinds ...Kind) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for i := range t.nodes {
			if n := &t.nodes[i]; !n.Tied() && slices.Contains(kinds, n.kind) && !yield(n) {
				return
			}
		}
	}
}

// Keyed is [Tree.Distinct] with each node's key.
func (t *Tree) Keyed(kinds ...Kind) iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		var key []byte
		lengths := make([]int, len(t.nodes))
		for i := range t.nodes {
			n := &t.nodes[i]
			key = n.extend(key[:lengths[max(n.parent, 0)]])
			lengths[i] = len(key)
			if !n.Tied() && slices.Contains(kinds, n.kind) && !yield(string(key), n) {
				return
			}
		}
	}
}

func (n *Node) extend(key []byte) []byte {
	if n.where&named != 0 && len(key) > 0 {
		key = append(key, '.')
	}
	return append(key, n.name...)
}

// Key returns the dotted path from the root to n. The root's is empty.
func (t *Tree) Key(n *Node) string {
	var names []string
	for ; n != nil; n = t.Parent(n) {
		if n.where&named != 0 {
			names = append(names, n.name)
		}
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}

// Under yields the nodes directly under n. A tied node has none.
func (t *Tree) Under(n *Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for i := n.index + 1; i < n.end && yield(&t.nodes[i]); {
			i = t.nodes[i].end
		}
	}
}

// Descend calls visit for each node under n with its key from n, following
// ties. Where visit returns true it goes deeper, but into each value only once.
func (t *Tree) Descend(n *Node, visit func(key []byte, n *Node) (deeper bool)) {
	entered := map[int32]bool{n.first: true}
	t.descend(n, func(key []byte, n *Node) bool {
		if !visit(key, n) || entered[n.first] {
			return false
		}
		entered[n.first] = true
		return true
	}, func(*Node) {})
}

func (t *Tree) descend(n *Node, enter func(key []byte, n *Node) bool, leave func(*Node)) {
	type frame struct {
		node      *Node
		next      int32
		keyLength int
	}
	var key []byte
	stack := []frame{{t.First(n), n.first + 1, 0}}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if top.next == top.node.end {
			leave(top.node)
			stack = stack[:len(stack)-1]
			continue
		}
		child := &t.nodes[top.next]
		top.next = child.end
		if key = child.extend(key[:top.keyLength]); enter(key, child) {
			stack = append(stack, frame{t.First(child), child.first + 1, len(key)})
		}
	}
}

// Holding reports, for any node of the tree, whether it or anything under it
// satisfies wanted, ties included.
func (t *Tree) Holding(wanted func(*Node) bool) func(*Node) bool {
	ties := map[int32][]int32{}
	var pending []int32
	for i := range t.nodes {
		n := &t.nodes[i]
		if n.Tied() {
			ties[n.first] = append(ties[n.first], n.index)
		}
		if wanted(n) {
			pending = append(pending, n.index)
		}
	}
	holding := make([]bool, len(t.nodes))
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for ; i >= 0 && !holding[i]; i = t.nodes[i].parent {
			holding[i] = true
			pending = append(pending, ties[i]...)
		}
	}
	return func(n *Node) bool { return holding[n.index] }
}
