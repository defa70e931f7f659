package arch

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
)

// A Head is a [HeadOf], whatever its types.
type Head interface {
	is(want reflect.Type) bool
	chosen(folder *Folder) (bool, error)
	add(p *Plan, folder *Folder, options []nnlayers.Option) error
	bodyOf(model module.Module) module.Module
	amend(model module.Module, d *Description) error
}

// HeadOf is a task head: a model of type M around a body of type B. If B is an interface, one head
// serves every architecture whose model implements it. Fit and Parts may be nil.
//
// M holds its body in a field tagged `nn:",inline"`, so that the body's keys and their mapping stay
// as they are.
type HeadOf[B, M module.Module] struct {
	// Chosen reports whether the folder asks for this head. See [ForClass].
	Chosen func(folder *Folder) (bool, error)

	// Build puts the head on body. The rules of an architecture's Build hold for it.
	Build func(body B, folder *Folder, options ...nnlayers.Option) (M, error)

	// Body returns what Build was given.
	Body func(model M) B

	// Fit returns options for the head's keys, which apply before those of the body.
	Fit func(model M, weights *state.File) ([]state.LoadOption, error)

	// Describe adds the head to the description of its body.
	Describe func(model M, d *Description) error

	// Parts lists the children whose weights are in folders of their own.
	Parts func(model M) []Part
}

// A Part is the child of a model at Key, whose weights are in a Folder inside the model's, as those
// of sentence-transformers' 2_Dense are.
type Part struct{ Key, Folder string }

// ForClass returns a Chosen that looks in config.json's architectures for a class with that
// ending, such as "ForSequenceClassification".
func ForClass(suffix string) func(*Folder) (bool, error) {
	return func(f *Folder) (bool, error) { return f.HasClass(suffix), nil }
}

func (h HeadOf[B, M]) is(want reflect.Type) bool { return reflect.TypeFor[M]().AssignableTo(want) }

func (h HeadOf[B, M]) chosen(folder *Folder) (bool, error) { return h.Chosen(folder) }

func (h HeadOf[B, M]) add(p *Plan, folder *Folder, options []nnlayers.Option) error {
	body, ok := p.body.(B)
	if !ok {
		return fmt.Errorf("the head %v needs a %v, and a %T is none",
			reflect.TypeFor[M](), reflect.TypeFor[B](), p.body)
	}
	model, err := h.Build(body, folder, options...)
	if err != nil {
		return err
	}
	p.Model, p.parts = model, h.parts(model)
	addFit(p, h.Fit, model)
	return nil
}

func (h HeadOf[B, M]) bodyOf(model module.Module) module.Module {
	if m, ok := model.(M); ok {
		return h.Body(m)
	}
	return nil
}

func (h HeadOf[B, M]) amend(model module.Module, d *Description) error {
	d.parts = h.parts(model.(M))
	return h.Describe(model.(M), d)
}

func (h HeadOf[B, M]) parts(model M) []Part {
	if h.Parts == nil {
		return nil
	}
	return h.Parts(model)
}

// outside leaves the parts out of the main weights file.
func outside(parts []Part) state.Option {
	return state.Only(func(key string) bool { return !inParts(key, parts) })
}

func inParts(key string, parts []Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool { return strings.HasPrefix(key, p.Key+".") })
}
