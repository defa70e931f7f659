package reflectreg

import (
	"errors"
	"fmt"
	"reflect"
)

// Slot returns the kind of node that n's place is meant for, even if it is Empty.
func (n *Node) Slot() Kind {
	if n.kind != Empty || n.plan.form != formPointer {
		return n.kind
	}
	filled := Node{plan: n.plan.elem, at: n.slot, mode: n.mode, where: pointedTo}
	return filled.classify()
}

// Assign puts value, which may be nil, in n's field or element, and returns a
// function that puts the old value back. It checks Go's types and no more. The
// tree does not change: walk again to see the result.
func (t *Tree) Assign(n *Node, value any) (undo func(), err error) {
	slot := reflect.NewAt(n.holder.typ, n.slot).Elem()
	next := reflect.ValueOf(value)
	switch {
	case n.parent < 0:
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
	for n.where&(slotCopy|mapEntry|attached) == slotCopy {
		n = t.Parent(n)
	}
	return n.Attached()
}

// writeBack carries a changed slot out of the copies that the walk made of map
// entries and of values in interfaces, which have no address of their own.
func (t *Tree) writeBack(n *Node) {
	for n.where&slotCopy != 0 {
		parent := t.Parent(n)
		if n.where&mapEntry != 0 {
			m := parent.reflected()
			key, _ := parseKey(m.Type().Key(), n.name)
			m.SetMapIndex(key, reflect.NewAt(n.holder.typ, n.slot).Elem())
			return
		}
		if parent.where&boxed != 0 {
			reflect.NewAt(parent.holder.typ, parent.slot).Elem().Set(parent.reflected())
		}
		n = parent
	}
}
