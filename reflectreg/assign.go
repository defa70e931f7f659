package reflectreg

import (
	"errors"
	"fmt"
	"reflect"
)

// Slot returns the kind of node that n's place is meant for, even if it is Empty.
func (n *Node) Slot() Kind {
	if n.kind != Empty || n.plan.walkAs != reflect.Pointer {
		return n.kind
	}
	filled := Node{slot: n.slot, plan: n.plan.elem, at: n.slot.address, byPointer: true}
	return filled.classify()
}

// Assign puts value, which may be nil, in n's field or element, and returns a
// function that puts the old value back. It checks Go's types and no more. The
// tree does not change: walk again to see the result.
func (t *Tree) Assign(n *Node, value any) (undo func(), err error) {
	slot := n.slot.reflected()
	next := reflect.ValueOf(value)
	switch {
	case n.slot.parent < 0:
		return nil, errors.New("the model itself cannot be replaced")
	case t.inParametrizationList(n):
		return nil, errors.New("it is a parametrization, or inside one that is held by value")
	case value == nil && (slot.Kind() == reflect.Struct || slot.Kind() == reflect.Array):
		return nil, fmt.Errorf("a %s cannot be nil", slot.Type())
	case value == nil:
		next = reflect.Zero(slot.Type())
	case !next.Type().AssignableTo(slot.Type()):
		return nil, fmt.Errorf("it takes a %s, not a %s", slot.Type(), next.Type())
	}
	previous := reflect.NewAt(slot.Type(), addressableCopy(slot)).Elem()
	store := func(v reflect.Value) {
		slot.Set(v)
		t.writeBack(n)
	}
	store(next)
	return func() { store(previous) }, nil
}

func (t *Tree) inParametrizationList(n *Node) bool {
	for n.slot.copied && !n.Attached() && !t.isMapEntry(n) {
		n = t.Parent(n)
	}
	return n.Attached()
}

func (t *Tree) isMapEntry(n *Node) bool {
	return n.slot.copied && t.Parent(n).plan.walkAs == reflect.Map
}

// writeBack carries a changed slot out of the copies that the walk made of map
// entries and of values in interfaces, which have no address of their own.
func (t *Tree) writeBack(n *Node) {
	for ; n.slot.copied; n = t.Parent(n) {
		parent := t.Parent(n)
		if t.isMapEntry(n) {
			key, _ := parseKey(parent.plan.typ.Key(), n.slot.name)
			parent.reflected().SetMapIndex(key, n.slot.reflected())
			return
		}
		if parent.isBoxed() {
			parent.slot.reflected().Set(parent.reflected())
		}
	}
}
