package arch

import (
	"reflect"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
)

// An Architecture is an [Of], whatever its model's type.
type Architecture interface {
	names() []string
	plan(folder *Folder, want reflect.Type, options []nnlayers.Option) (*Plan, error)
	describe(model module.Module) (d Description, owned bool, err error)
}

// Of is the architecture of models of type M. Only Names, Build and Describe are required.
type Of[M module.Module] struct {
	// Names are the values of model_type in config.json, or of timm's architecture.
	Names []string

	// Build returns the model that the folder describes, and passes the options to every layer.
	// It runs before any weights are downloaded, so it refuses all that the model would not follow.
	// It may also panic with a *tensor.Error, as constructors do.
	Build func(folder *Folder, options ...nnlayers.Option) (M, error)

	// Optional lists the keys of children, tagged optional, that some checkpoints lack. Such a
	// child is set to nil if none of the file's keys has its name.
	Optional []string

	// Fit returns the options that map the file's keys and layouts to the model's.
	Fit func(model M, weights *state.File) ([]state.LoadOption, error)

	// Describe says how to save the model as it is now.
	Describe func(model M) (Description, error)

	// Owns tells this architecture's models from the others', where several share the type M.
	Owns func(model M) bool

	// Heads are the task heads that can stand on the model. The first that the folder asks for
	// and that has the type being loaded is built.
	Heads []Head

	// KeptSettings and KeptFiles name settings of config.json and files of the folder that a save
	// writes again as they were. M must embed [Extras] to hold them.
	KeptSettings, KeptFiles []string
}

func (a Of[M]) names() []string { return a.Names }

func (a Of[M]) plan(folder *Folder, want reflect.Type, options []nnlayers.Option) (*Plan, error) {
	body, err := a.Build(folder, options...)
	if err != nil {
		return nil, err
	}
	if err := ExtrasOf(body).read(folder, a.KeptSettings, a.KeptFiles); err != nil {
		return nil, err
	}
	p := &Plan{Model: body, body: body, optional: a.Optional}
	addFit(p, a.Fit, body)
	for _, head := range a.Heads {
		if added, err := head.add(p, folder, want, options); added || err != nil {
			return p, err
		}
	}
	return p, nil
}

func (a Of[M]) describe(model module.Module) (Description, bool, error) {
	if body, ok := a.owned(model); ok {
		d, err := a.describeBody(body)
		return d, true, err
	}
	for _, head := range a.Heads {
		if body, ok := a.owned(head.bodyOf(model)); ok {
			d, err := a.describeBody(body)
			if err == nil {
				err = head.amend(model, &d)
			}
			return d, true, err
		}
	}
	return Description{}, false, nil
}

func (a Of[M]) owned(model module.Module) (M, bool) {
	m, ok := model.(M)
	return m, ok && (a.Owns == nil || a.Owns(m))
}

func (a Of[M]) describeBody(body M) (Description, error) {
	d, err := a.Describe(body)
	if d.Settings == nil {
		d.Settings = Settings{}
	}
	if d.Files == nil {
		d.Files = map[string][]byte{}
	}
	d.Weights, d.extras = slices.Clip(d.Weights), *ExtrasOf(body)
	return d, err
}
