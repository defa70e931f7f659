package state

import (
	"reflect"
	"slices"
)

// sameValue is reflect.DeepEqual, except that an empty slice or map equals a nil one, and a type's
// own Equal method decides. A time.Time thus equals itself without its monotonic reading.
func sameValue(a, b any) bool {
	return reflect.DeepEqual(a, b) || comparison{}.equal(reflect.ValueOf(a), reflect.ValueOf(b))
}

// A comparison holds the pairs of pointers that it has followed, so that it ends on a cycle.
type comparison map[[2]any]bool

func (c comparison) equal(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	if a.Kind() == reflect.Interface {
		return c.equal(a.Elem(), b.Elem())
	}
	if a.Kind() == reflect.Pointer && (a.IsNil() || b.IsNil()) {
		return a.IsNil() && b.IsNil()
	}
	if method, ok := equalMethod(a, b.Type()); ok {
		return method.Call([]reflect.Value{b})[0].Bool()
	}
	switch a.Kind() {
	case reflect.Pointer:
		pair := [2]any{a.Interface(), b.Interface()}
		if c[pair] {
			return true
		}
		c[pair] = true
		return c.equal(a.Elem(), b.Elem())
	case reflect.Struct:
		return slices.EqualFunc(fieldsOf(a), fieldsOf(b), c.equal)
	case reflect.Slice, reflect.Array:
		return slices.EqualFunc(elementsOf(a), elementsOf(b), c.equal)
	case reflect.Map:
		for key, value := range a.Seq2() {
			if !c.equal(value, b.MapIndex(key)) {
				return false
			}
		}
		return a.Len() == b.Len()
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

// equalMethod returns v's method Equal, if that compares it with a value of the type other.
func equalMethod(v reflect.Value, other reflect.Type) (reflect.Value, bool) {
	method := v.MethodByName("Equal")
	if !method.IsValid() {
		return method, false
	}
	t := method.Type()
	takesOther := t.NumIn() == 1 && other.AssignableTo(t.In(0))
	return method, takesOther && t.NumOut() == 1 && t.Out(0).Kind() == reflect.Bool
}

// fieldsOf returns a struct's fields, with the unexported ones made readable.
func fieldsOf(v reflect.Value) []reflect.Value {
	addressable := reflect.New(v.Type()).Elem()
	addressable.Set(v)
	fields := make([]reflect.Value, v.NumField())
	for i := range fields {
		field := addressable.Field(i)
		fields[i] = reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
	}
	return fields
}

func elementsOf(v reflect.Value) []reflect.Value {
	elements := make([]reflect.Value, v.Len())
	for i := range elements {
		elements[i] = v.Index(i)
	}
	return elements
}
