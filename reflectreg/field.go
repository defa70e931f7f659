package reflectreg

import (
	"reflect"

	"github.com/strut/strut/internal/nntag"
)

// A mode is what a field's declaration means for the values in it. It passes
// through containers and ends at the next struct.
type mode uint8

const (
	modeBuffer mode = 1 << iota
	modeTransient
	modeOptional
	modeInModule // any interface here is taken to be a layer's, and may not be nil
)

// A field is the plan of one struct field.
type field struct {
	owner    reflect.Type
	name     string // in Go
	key      string // empty if inline
	offset   uintptr
	plan     *plan
	tag      nntag.Tag
	mode     mode
	embedded bool
	fault    string
}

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
	if target.form == formPointer {
		target = target.elem
	}
	switch {
	case f.tag.Name != "":
		return f.tag.Name
	case f.tag.Inline && f.fault == "", f.embedded && target.form == formStruct:
		return ""
	}
	return nntag.Key(f.name)
}

func (f *field) modeIn(owner *plan) (m mode) {
	if f.tag.Role == nntag.Buffer {
		m |= modeBuffer
	}
	if f.tag.Transient {
		m |= modeTransient
	}
	// A module cannot do without the embedded pointer that it has its Base from.
	if f.tag.Optional && (!f.embedded || !owner.isModule || owner.ownsBase) {
		m |= modeOptional
	}
	if owner.isModule {
		m |= modeInModule
	}
	return m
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
	case p.form == formParameter && byPointer:
		return nntag.Parameter
	case p.form == formTensor && byPointer:
		return nntag.Tensor
	case p.form == formTensor:
		return nntag.TensorValue
	case p.form == formStream && byPointer:
		return nntag.Stream
	case (p.form == formStruct || p.form == formInterface) && p.holds != 0:
		return nntag.Composite
	}
	return nntag.Data
}
