package nntag

import "fmt"

// An Element is what a field holds, once slices, arrays, maps and pointers are
// looked through.
type Element int

// The elements.
const (
	Data        Element = iota // cannot hold state: an int, a func, a sync.Mutex
	Parameter                  // *grad.Parameter
	Tensor                     // *tensor.Tensor
	Stream                     // *tensor.Generator
	Composite                  // a struct or interface that can hold state
	TensorValue                // tensor.Tensor, without the pointer
)

// TensorByValue is the fault of a model's field whose element is [TensorValue].
const TensorByValue = `a tensor.Tensor is held by value, so it is neither moved nor saved; ` +
	`hold a *tensor.Tensor tagged nn:"buffer", or tag the field nn:"ignore"`

// A Type is what must be known of a field's type to judge its tag.
type Type struct {
	Name    string // as written in Go, for messages
	Element Element
	Many    bool // the elements are in a slice, array or map
	Nilable bool // the field, or an element of it, can be nil
}

// Fit reports a tag that does not suit the type of its field.
func (t Tag) Fit(field Type) *Mistake {
	wrong := func(reason string) string {
		return fmt.Sprintf("tag nn:%q on the wrong type %s: %s", t, field.Name, reason)
	}
	fix := t
	switch {
	case t == Tag{} || t.Role == Ignore:
		return nil
	case t.Role == Param && field.Element == Tensor:
		return &Mistake{Message: wrong(
			`a tensor is never trained; make the field a *grad.Parameter, or tag it nn:"buffer"`)}
	case t.Role == Buffer && field.Element == Parameter:
		fix.Role, fix.Transient = Param, false
		return suggest(wrong("a buffer is a *tensor.Tensor"), fix)
	case t.Role == Param && field.Element == Composite:
		fix.Role = None
		return suggest(wrong("a parameter is a *grad.Parameter, and what holds some needs no tag"), fix)
	case t.Role == Param && field.Element != Parameter:
		return &Mistake{Message: wrong("a parameter is a *grad.Parameter")}
	case t.Role == Buffer && field.Element != Tensor:
		return &Mistake{Message: wrong("a buffer is a *tensor.Tensor")}
	case t.Role == None && field.Element == Tensor:
		fix.Role = Buffer
		return suggest(wrong("only a buffer's options mean anything on a tensor"), fix)
	case field.Element == Data && (t.Inline || t.Name != ""):
		return suggest(wrong("it cannot hold state, so it has no key"), Tag{})
	case t.Inline && field.Element != Composite && !field.Many:
		fix.Inline = false
		return suggest(wrong("only a struct, slice, array or map can be inline"), fix)
	case t.Optional && !field.Nilable:
		fix.Optional = false
		return suggest(wrong("it cannot be nil"), fix)
	}
	return nil
}
