package reflectreg

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/strut/strut/grad"
)

// Walk returns the state that model holds now. It only reads, so several
// goroutines may walk one model. Check [Tree.Err] before trusting the result.
func (w *Walker) Walk(model any) *Tree {
	return w.walk(model, tracked, route{under: true})
}

// Survey is [Walker.Walk] that also reads and lists untagged tensors.
func (w *Walker) Survey(model any) *Tree {
	return w.walk(model, tracked|holdsTensor, route{under: true})
}

// tracked is what every walk looks for.
const tracked = holdsState | holdsStream | holdsUnknown | holdsFault

// identity tells values apart. The address alone will not do: a first field
// has its parent's, and a slice that of its shorter prefix.
type identity struct {
	at     unsafe.Pointer
	plan   *plan
	length int
	mode   int32
	passed int32 // a ring can bring a path to one value twice
}

// A step is a slot that waits for its visit, or with no plan, the end of parent.
type step struct {
	name   string
	plan   *plan
	slot   unsafe.Pointer
	field  *field
	parent int32
	passed int32 // the bytes of the route's path that are behind it, or everything
	mode   mode
	where  placement
}

// A walk keeps its own stack, so that depth is limited by memory alone.
type walk struct {
	*Tree
	wanted   contents
	route    route
	steps    []step
	seen     map[identity]int32
	mayClash bool
}

var walks = sync.Pool{New: func() any { return &walk{seen: map[identity]int32{}} }}

func (w *Walker) walk(model any, wanted contents, r route) *Tree {
	root := w.planFor(reflect.TypeFor[any]())
	sized := root
	if model != nil {
		sized = w.planFor(reflect.TypeOf(model))
	}
	whole, room := r.start() == everything, int64(8)
	if whole {
		room = min(sized.lastSize.Load(), 4096) // or one huge model would tax every small one of its type
	}
	tree := &Tree{walker: w, nodes: make([]Node, 0, room)}
	k := walks.Get().(*walk)
	k.Tree, k.wanted, k.route, k.mayClash = tree, wanted, r, false
	k.visit(step{plan: root, slot: unsafe.Pointer(&model), parent: -1, passed: r.start(), mode: modeInModule})
	for len(k.steps) > 0 {
		last := &k.steps[len(k.steps)-1]
		next := *last
		*last, k.steps = step{}, k.steps[:len(k.steps)-1]
		if next.plan == nil {
			k.finish(&k.nodes[next.parent])
		} else {
			k.visit(next)
		}
	}
	if k.mayClash {
		tree.settleKeys()
	}
	if whole {
		sized.lastSize.Store(int64(len(tree.nodes)))
	}
	// Clearing a map costs its greatest size, so a big one is not worth keeping.
	if k.Tree = nil; len(k.seen) <= 4096 {
		clear(k.seen)
		walks.Put(k)
	}
	return tree
}

func (k *walk) visit(s step) {
	n := Node{
		name: s.name, plan: s.plan, at: s.slot, slot: s.slot, holder: s.plan, field: s.field,
		index: int32(len(k.nodes)), parent: s.parent, mode: s.mode, where: s.where, module: -1,
	}
	n.first, n.reaches = n.index, n.index
	k.follow(&n)
	ownFault := s.field != nil && s.field.fault != "" && k.nodes[s.parent].plan.form == formStruct
	if !k.wants(n.plan, n.mode) && !ownFault && s.parent >= 0 && !n.Attached() {
		return
	}
	n.kind = n.classify()
	if s.parent >= 0 {
		parent := &k.nodes[s.parent]
		n.module = parent.module
		if n.where&named == 0 && (parent.kind == Module || parent.Merged()) {
			n.where |= merged
		}
	}
	if n.kind == Module {
		n.module = n.index
	}
	k.nodes = append(k.nodes, n)
	added := &k.nodes[n.index]
	if ownFault {
		k.report(added, s.field.fault)
	}
	if k.check(added) && k.isNew(added, s.passed) {
		k.enter(added, s.passed)
	} else {
		added.end = added.index + 1
	}
}

func (k *walk) wants(p *plan, m mode) bool {
	return p.holds&k.wanted != 0 || m&modeBuffer != 0 && p.holds&holdsTensor != 0
}

// follow moves n from its slot through an interface and a pointer to the value.
// At a nil it leaves n with no address and the plan of what was nil.
func (k *walk) follow(n *Node) {
	var target unsafe.Pointer
	switch n.plan.form {
	case formPointer:
		target = *(*unsafe.Pointer)(n.slot)
	case formInterface:
		value := n.reflected().Elem()
		if !value.IsValid() {
			n.at = nil
			return
		}
		if n.plan = k.walker.planFor(value.Type()); n.plan.form != formPointer {
			if n.plan.holds != 0 {
				n.at = addressableCopy(value)
				n.where |= boxed | valueCopy
			}
			return
		}
		target = value.UnsafePointer()
	default:
		if n.where&slotCopy != 0 {
			n.where |= valueCopy
		}
		return
	}
	if n.at = target; target != nil {
		n.plan = n.plan.elem
		n.where |= pointedTo
	}
}

func (n *Node) reflected() reflect.Value { return reflect.NewAt(n.plan.typ, n.at).Elem() }

func addressableCopy(value reflect.Value) unsafe.Pointer {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return pointer.UnsafePointer()
}

func (n *Node) classify() Kind {
	switch {
	case n.at == nil:
		return Empty
	case n.plan.isModule:
		return Module
	case n.where&pointedTo == 0:
		return Container
	case n.plan.form == formParameter:
		return Parameter
	case n.plan.form == formStream:
		return Stream
	case n.plan.form == formTensor && n.mode&modeBuffer != 0:
		return Buffer
	case n.plan.form == formTensor:
		return Untracked
	}
	return Container
}

// isNew records n's value, or ties n to the node that had it first.
func (k *walk) isNew(n *Node, passed int32) bool {
	id := identity{at: n.at, plan: n.plan, mode: int32(n.mode), passed: passed}
	switch {
	case n.kind != Container || n.plan.form == formStruct:
		id.mode = int32(n.kind) // the tag on the way to a struct means nothing inside it
	case n.isCell():
		id.length = -1
	case n.plan.form == formSlice || n.plan.form == formMap:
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

// isCell reports whether n is a variable that its slot points to and that
// itself refers to something. It is walked as a container of one.
func (n *Node) isCell() bool {
	form := n.plan.form
	return n.where&pointedTo != 0 && (form == formPointer || form == formInterface || form == formSlice || form == formMap)
}

// enter schedules what n holds, last first.
func (k *walk) enter(n *Node, passed int32) {
	k.steps = append(k.steps, step{parent: n.index})
	inner := step{plan: n.plan.elem, field: n.field, parent: n.index, passed: passed, mode: n.mode, where: named}
	inPlace := n.plan.form == formStruct || n.plan.form == formArray
	if inPlace && n.where&valueCopy != 0 {
		inner.where |= slotCopy
	}
	switch {
	case n.isCell():
		inner.plan, inner.slot, inner.where = n.plan, n.at, 0
		k.steps = append(k.steps, inner)
	case n.kind == Parameter:
		k.enterParametrizations(n)
	case n.plan.form == formStruct:
		k.enterStruct(n, inner)
	case n.plan.form == formArray:
		k.enterElements(n.at, n.plan.typ.Len(), inner)
	case n.plan.form == formSlice:
		slice := n.reflected()
		k.enterElements(slice.UnsafePointer(), slice.Len(), inner)
	case n.plan.form == formMap:
		k.enterMap(n.reflected(), inner)
	}
}

func (k *walk) finish(n *Node) {
	n.end = int32(len(k.nodes))
	if parent := k.Parent(n); parent != nil {
		parent.reaches = min(parent.reaches, n.reaches)
	}
}

func (k *walk) enterStruct(n *Node, inner step) {
	k.mayClash = k.mayClash || n.plan.mayClash
	k.keysMayClash = k.keysMayClash || n.plan.mayClash && inner.passed != everything
	for i := len(n.plan.fields) - 1; i >= 0; i-- {
		f := &n.plan.fields[i]
		if f.holds()&k.wanted == 0 {
			continue
		}
		s := inner
		s.name, s.plan, s.slot, s.field, s.mode = f.key, f.plan, unsafe.Add(n.at, f.offset), f, f.mode
		if f.key == "" {
			s.where &^= named
		}
		k.schedule(s)
	}
}

func (k *walk) enterElements(first unsafe.Pointer, count int, inner step) {
	if inner.passed != everything {
		k.scheduleElementOnPath(first, count, inner)
		return
	}
	size := inner.plan.typ.Size()
	for i := count - 1; i >= 0; i-- {
		inner.name, inner.slot = strconv.Itoa(i), unsafe.Add(first, uintptr(i)*size)
		k.steps = append(k.steps, inner)
	}
}

func (k *walk) enterMap(m reflect.Value, inner step) {
	var entries []entry
	if inner.passed == everything {
		entries = allEntries(m)
	} else {
		entries = entriesOnPath(m, k.route.path[inner.passed:])
		k.keysMayClash = true
	}
	slices.SortFunc(entries, func(a, b entry) int { return compareKeys(b.key, a.key) })
	inner.where |= mapEntry | slotCopy
	for _, e := range entries {
		inner.name, inner.slot = keyName(e.key), addressableCopy(e.value)
		k.mayClash = k.mayClash || inner.name == "" || strings.Contains(inner.name, ".")
		k.schedule(inner)
	}
}

// schedule adds a step, unless it leaves the route.
func (k *walk) schedule(s step) {
	var onRoute bool
	if s.passed, onRoute = k.route.after(s.passed, s.name); onRoute {
		k.steps = append(k.steps, s)
	}
}

type entry struct{ key, value reflect.Value }

func allEntries(m reflect.Value) []entry {
	entries := make([]entry, 0, m.Len())
	for key, value := range m.Seq2() {
		entries = append(entries, entry{key, value})
	}
	return entries
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(a.String(), b.String())
}

func keyName(key reflect.Value) string {
	switch {
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10)
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return key.String()
}

func (k *walk) enterParametrizations(n *Node) {
	stack := n.Parameter().Parametrizations()
	k.mayClash = k.mayClash || len(stack) > 1
	for i := len(stack) - 1; i >= 0; i-- {
		k.steps = append(k.steps, step{
			plan: k.walker.planFor(reflect.TypeFor[grad.Parametrization]()), slot: unsafe.Pointer(&stack[i]),
			field: n.field, parent: n.index, passed: everything, where: attached | slotCopy,
		})
	}
}
