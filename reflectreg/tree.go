package reflectreg

import (
	"iter"
	"slices"
	"strings"
)

// A Tree is what a model held when it was walked. Its order is depth first:
// fields as declared, elements by index, map entries by key. So what is under
// a node follows it without a gap:
//
//	index  key            parent  end
//	0      (the model)    -1      5
//	1      hidden         0       4
//	2      hidden.weight  1       3
//	3      hidden.bias    1       4
//	4      gain           0       5
type Tree struct {
	walker *Walker
	nodes  []Node
	faults []fault

	mayClashOffPath bool // a key in it could be that of something that its route left out
}

// Root returns the node of the model itself.
func (t *Tree) Root() *Node { return &t.nodes[0] }

// Parent returns the node that holds n, or nil for the root.
func (t *Tree) Parent(n *Node) *Node {
	if n.slot.parent < 0 {
		return nil
	}
	return &t.nodes[n.slot.parent]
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
			key = n.extend(key[:lengths[max(n.slot.parent, 0)]])
			lengths[i] = len(key)
			if !n.Tied() && slices.Contains(kinds, n.kind) && !yield(string(key), n) {
				return
			}
		}
	}
}

func (n *Node) extend(key []byte) []byte {
	if !n.slot.inline && len(key) > 0 {
		key = append(key, '.')
	}
	return append(key, n.slot.name...)
}

// Key returns the dotted path from the root to n. The root's is empty.
func (t *Tree) Key(n *Node) string {
	var names []string
	for ; n != nil; n = t.Parent(n) {
		if !n.slot.inline {
			names = append(names, n.slot.name)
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
	pending := make([]int32, 0, len(t.nodes))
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
		for ; i >= 0 && !holding[i]; i = t.nodes[i].slot.parent {
			holding[i] = true
			if len(ties) > 0 {
				pending = append(pending, ties[i]...)
			}
		}
	}
	return func(n *Node) bool { return holding[n.index] }
}
