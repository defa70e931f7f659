package reflectreg

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/strut/strut/grad"
)

// scheduleSlots puts the slots in n's value on the walk's stack, last first.
func (k *walk) scheduleSlots(n *Node, passed int32) {
	inner := step{slot{plan: n.plan.elem, field: n.slot.field, parent: n.index}, passed}
	if n.isVariable() {
		inner.plan, inner.address, inner.inline = n.plan, n.at, true
		k.schedule(&inner)
		return
	}
	if n.kind == Parameter {
		k.scheduleParametrizations(n)
		return
	}
	switch n.plan.walkAs {
	case reflect.Struct:
		inner.copied = n.isCopy()
		k.scheduleFields(n, &inner)
	case reflect.Array:
		inner.copied = n.isCopy()
		k.scheduleElements(n.at, n.plan.typ.Len(), &inner)
	case reflect.Slice: // the copy of a slice has the same elements
		slice := n.reflected()
		k.scheduleElements(slice.UnsafePointer(), slice.Len(), &inner)
	case reflect.Map:
		inner.copied = true
		k.scheduleEntries(n.reflected(), &inner)
	}
}

// schedule adds a copy of s to the stack, unless it leaves the route.
func (k *walk) schedule(s *step) {
	passed, onRoute := s.passed, true
	if passed != everything {
		passed, onRoute = k.route.after(passed, s.name)
	}
	if onRoute {
		k.steps = append(k.steps, step{s.slot, passed})
	}
}

func (k *walk) scheduleFields(n *Node, inner *step) {
	if n.plan.keysMayClash {
		k.needsKeyCheck = true
		k.mayClashOffPath = k.mayClashOffPath || inner.passed != everything
	}
	for i := len(n.plan.fields) - 1; i >= 0; i-- {
		if f := &n.plan.fields[i]; f.holds().any(k.wanted) {
			inner.field, inner.plan, inner.address = f, f.plan, unsafe.Add(n.at, f.offset)
			inner.name, inner.inline = f.key, f.key == ""
			k.schedule(inner)
		}
	}
}

func (k *walk) scheduleElements(first unsafe.Pointer, count int, inner *step) {
	from, to := 0, count
	if inner.passed != everything {
		from, to = elementsOnPath(count, k.route.path[inner.passed:])
	}
	size := inner.plan.typ.Size()
	for i := to - 1; i >= from; i-- {
		inner.name, inner.address = strconv.Itoa(i), unsafe.Add(first, uintptr(i)*size)
		k.schedule(inner)
	}
}

func (k *walk) scheduleEntries(m reflect.Value, inner *step) {
	var entries []entry
	if inner.passed == everything {
		entries = allEntries(m)
	} else {
		entries = entriesOnPath(m, k.route.path[inner.passed:])
		k.mayClashOffPath = true
	}
	slices.SortFunc(entries, func(a, b entry) int { return compareKeys(b.key, a.key) })
	for _, e := range entries {
		inner.name, inner.address = keyName(e.key), addressableCopy(e.value)
		if inner.name == "" || strings.Contains(inner.name, ".") {
			k.needsKeyCheck = true
		}
		k.schedule(inner)
	}
}

// scheduleParametrizations leaves none out, whatever the route: the key of
// each depends on what the earlier ones hold.
func (k *walk) scheduleParametrizations(n *Node) {
	stack := n.Parameter().Parametrizations()
	if len(stack) > 1 {
		k.needsKeyCheck = true
	}
	for i := len(stack) - 1; i >= 0; i-- {
		k.steps = append(k.steps, step{slot{
			plan:    k.walker.planFor(reflect.TypeFor[grad.Parametrization]()),
			address: unsafe.Pointer(&stack[i]),
			field:   n.slot.field, parent: n.index, inline: true, attached: true, copied: true,
		}, everything})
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
