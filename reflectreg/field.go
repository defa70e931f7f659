package reflectreg

import (
	"reflect"

	"github.com/strut/strut/internal/nntag"
)

// rules are what a field's declaration means for the values in it. They pass
// through containers and end at the next struct.
type rules struct {
	buffer, transient, optional bool
	inModule                    bool // the field's struct is a module
}

// A field is the plan of one struct field.
type field struct {
	owner  reflect.Type
	name   string // in Go
	key    string // empty if inline
	offset uintptr
	plan   *plan
	tag    nntag.Tag
	rules
	embedded bool
	fault    string
}

// noField stands for the field around the model itself.
var noField = &field{}

func (f *field) holds() contents {
	holds := f.plan.holds
	if f.tag.Role == nntag.Buffer {
		holds |= holdsState
	}
	if f.fault != "" {
		holds |= holdsFault
	}
	return holds
}

func (f *field) String() string {
	if f.owner.Name() == "" {
		return "field " + f.name
	}
	return f.owner.String() + "." + f.name
}

func (f *field) keyOrInline() string {
	target := f.plan
	if target.walkAs == reflect.Pointer {
		target = target.elem
	}
	switch {
	case f.tag.Name != "":
		return f.tag.Name
	case f.tag.Inline && f.fault == "", f.embedded && target.walkAs == reflect.Struct:
		return ""
	}
	return nntag.Key(f.name)
}

func (f *field) rulesIn(owner *plan) rules {
	// As in struct{ *Linear }, which is no module without that pointer.
	givesBase := f.embedded && owner.kind == Module && !owner.ownsBase
	return rules{
		buffer: f.tag.Role == nntag.Buffer, transient: f.tag.Transient,
		optional: f.tag.Optional && !givesBase, inModule: owner.kind == Module,
	}
}

func (p *plan) checkTags() {
	for i := range p.fields {
		f := &p.fields[i]
		if f.fault != "" {
			continue
		}
		described := f.plan.describe()
		if described.Element == nntag.TensorValue {
			f.fault = nntag.TensorByValue
		} else if mistake := f.tag.Fit(described); mistake != nil {
			f.fault = mistake.Message
		}
	}
}

// describe looks through containers to what they hold.
func (p *plan) describe() nntag.Type {
	described := nntag.Type{Name: p.typ.String()}
	seen := map[*plan]bool{} // type T []T has no element
	for byPointer := false; !seen[p]; p = p.elem {
		seen[p] = true
		switch p.typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Chan, reflect.Func:
			described.Nilable = true
		}
		switch p.typ.Kind() {
		case reflect.Slice, reflect.Array, reflect.Map:
			described.Many, byPointer = true, false
		case reflect.Pointer:
			byPointer = true
		default:
			described.Element = p.element(byPointer)
			return described
		}
	}
	return described
}

func (p *plan) element(byPointer bool) nntag.Element {
	switch {
	case p.kind == Parameter && byPointer:
		return nntag.Parameter
	case p.kind == Untracked && byPointer:
		return nntag.Tensor
	case p.kind == Untracked:
		return nntag.TensorValue
	case p.kind == Stream && byPointer:
		return nntag.Stream
	case (p.walkAs == reflect.Struct || p.walkAs == reflect.Interface) && p.holds != 0:
		return nntag.Composite
	}
	return nntag.Data
}
