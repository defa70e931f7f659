package reflectreg

import (
	"reflect"
	"sync"
	"unsafe"
)

// A Walker walks models. It is safe for use from several goroutines.
type Walker struct {
	base, module reflect.Type
	plans        sync.Map   // reflect.Type to *plan
	planning     sync.Mutex // so that a type has one plan, which serves as its identity
}

// NewWalker returns a Walker to which a module is a struct that meets the
// interface Module by embedding Base.
func NewWalker[Module, Base any]() *Walker {
	return &Walker{module: reflect.TypeFor[Module](), base: reflect.TypeFor[Base]()}
}

// Walk returns the state that model holds now. It only reads, so several
// goroutines may walk one model. Check [Tree.Err] before trusting the result.
func (w *Walker) Walk(model any) *Tree {
	return w.walk(model, tracked, route{under: true})
}

// Survey is [Walker.Walk] that also reads and lists untagged tensors.
func (w *Walker) Survey(model any) *Tree {
	return w.walk(model, tracked|holdsTensor, route{under: true})
}

// A walk builds one tree. It takes a step from its stack, adds a node for that
// slot, and schedules the slots in the node's value. Since it does not recurse,
// depth is limited by memory alone.
type walk struct {
	*Tree
	wanted        contents
	route         route
	steps         []step
	seen          map[identity]int32 // the first node of each value
	cycles        cycleFinder
	needsKeyCheck bool // two of the tree's keys could be the same
}

// A step is a slot that waits for its visit. One without a plan marks the end
// of the slots of its parent.
type step struct {
	slot
	passed int32 // how many bytes of the route's path are behind it, or everything
}

// maxKept bounds, in nodes, the memory that one huge model makes later walks
// allocate or clear.
const maxKept = 4096

var walks = sync.Pool{New: func() any { return &walk{seen: map[identity]int32{}} }}

func (w *Walker) walk(model any, wanted contents, r route) *Tree {
	root := slot{
		plan: w.planFor(reflect.TypeFor[any]()), address: unsafe.Pointer(&model),
		field: noField, parent: -1, inline: true,
	}
	var sized *plan // remembers the size of a whole tree, for the next one
	room := int64(8)
	if model != nil && r.start() == everything {
		sized = w.planFor(reflect.TypeOf(model))
		room = min(sized.lastSize.Load(), maxKept)
	}
	tree := &Tree{walker: w, nodes: make([]Node, 0, room)}

	k := walks.Get().(*walk)
	k.Tree, k.wanted, k.route = tree, wanted, r
	k.steps = append(k.steps, step{root, r.start()})
	k.run()
	k.release()
	if sized != nil {
		sized.lastSize.Store(int64(len(tree.nodes)))
	}
	return tree
}

func (k *walk) run() {
	for len(k.steps) > 0 {
		last := &k.steps[len(k.steps)-1]
		next := *last
		*last, k.steps = step{}, k.steps[:len(k.steps)-1]
		if next.plan == nil {
			k.leave(&k.nodes[next.parent])
		} else {
			k.visit(&next)
		}
	}
	if k.needsKeyCheck {
		k.settleKeys()
	}
}

func (k *walk) release() {
	if len(k.seen) <= maxKept {
		clear(k.seen)
		k.Tree, k.needsKeyCheck, k.cycles.leadsBackTo = nil, false, nil
		walks.Put(k)
	}
}

func (k *walk) visit(s *step) {
	index := int32(len(k.nodes))
	k.nodes = append(k.nodes, Node{slot: s.slot, index: index, first: index})
	n := &k.nodes[index]
	parent := k.Parent(n)
	k.follow(n)

	// A field's fault is reported at the field, and not again at each of its elements.
	hasBadField := s.field.fault != "" && parent.plan.walkAs == reflect.Struct
	alwaysListed := parent == nil || s.attached || hasBadField
	if !alwaysListed && !k.wants(n) {
		k.nodes = k.nodes[:index] // such as an interface that holds an int
		return
	}
	n.kind = n.classify()
	n.merged = s.inline && parent != nil && (parent.kind == Module || parent.merged)
	if hasBadField {
		k.report(n, s.field.fault)
	}
	if k.check(n) && k.isNew(n, s.passed) {
		k.enter(n, s.passed)
	} else {
		n.end = index + 1
	}
}

func (k *walk) wants(n *Node) bool {
	holdsBuffers := n.slot.field.buffer && n.plan.holds.any(holdsTensor)
	return n.plan.holds.any(k.wanted) || holdsBuffers
}

// follow finds n's value, through an interface, a pointer or both.
func (k *walk) follow(n *Node) {
	n.plan, n.at = n.slot.plan, n.slot.address
	switch n.plan.walkAs {
	case reflect.Pointer:
		n.pointTo(*(*unsafe.Pointer)(n.at))
	case reflect.Interface:
		value := n.slot.reflected().Elem()
		if !value.IsValid() {
			n.at = nil
			return
		}
		n.plan = k.walker.planFor(value.Type())
		if n.plan.walkAs == reflect.Pointer {
			n.pointTo(value.UnsafePointer())
		} else if n.plan.holds != 0 {
			n.at = addressableCopy(value)
		}
	}
}

func (n *Node) pointTo(target unsafe.Pointer) {
	if n.at = target; target != nil {
		n.plan, n.byPointer = n.plan.elem, true
	}
}

func addressableCopy(value reflect.Value) unsafe.Pointer {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer.UnsafePointer()
}

// identity tells values apart. The address alone will not do.
type identity struct {
	at     unsafe.Pointer
	plan   *plan // a first field has its parent's address
	length int   // list[:1] has the address of list
	rules  rules // one slice of tensors may be a buffer in one field and untagged in another
	passed int32 // a ring can bring a path to one value twice
}

// isNew records n's value, or ties n to the node that had it first.
func (k *walk) isNew(n *Node, passed int32) bool {
	id := identity{at: n.at, plan: n.plan, rules: n.slot.field.rules, passed: passed}
	switch {
	case n.kind != Container || n.plan.walkAs == reflect.Struct:
		id.rules = rules{buffer: n.kind == Buffer} // the tag on the way to a struct means nothing inside it
	case n.isVariable():
		id.length = -1
	case n.plan.walkAs == reflect.Slice || n.plan.walkAs == reflect.Map:
		value := n.reflected()
		if id.at, id.length = value.UnsafePointer(), value.Len(); id.length == 0 {
			return false
		}
	}
	first, seen := k.seen[id]
	if seen {
		n.first = first
		k.checkCycle(n)
	} else {
		k.seen[id] = n.index
	}
	return !seen
}

func (k *walk) enter(n *Node, passed int32) {
	k.cycles.enter(n)
	k.steps = append(k.steps, step{slot: slot{parent: n.index}})
	below := len(k.steps)
	if k.scheduleSlots(n, passed); len(k.steps) == below { // as for most parameters
		k.steps = k.steps[:below-1]
		k.leave(n)
	}
}

func (k *walk) leave(n *Node) {
	n.end = int32(len(k.nodes))
	k.cycles.leave(n)
}
