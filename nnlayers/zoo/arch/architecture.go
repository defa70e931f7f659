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
	hasHead(want reflect.Type) bool
	plan(folder *Folder, want reflect.Type, options []nnlayers.Option) (*Plan, error)
	describe(model module.Module) (d Description, owned bool, err error)
	ggufReader() (names []string, read func(*Header) Description)
	describeGGUF(model module.Module) (d GGUFDescription, l Layout, owned bool, err error)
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

	// HeadInit draws the matrices of a new head. The default is a normal distribution with the
	// initializer_range of config.json.
	HeadInit nnlayers.Initializer

	// KeptSettings and KeptFiles name settings of config.json and files of the folder that a save
	// writes again as they were. M must embed [Extras] to hold them.
	KeptSettings, KeptFiles []string

	// GGUF, if set, lets the model be read from and written to the files of llama.cpp.
	GGUF GGUF[M]
}

func (a Of[M]) names() []string { return a.Names }

func (a Of[M]) hasHead(want reflect.Type) bool {
	return slices.ContainsFunc(a.Heads, func(h Head) bool { return h.is(want) })
}

func (a Of[M]) plan(folder *Folder, want reflect.Type, options []nnlayers.Option) (*Plan, error) {
	body, err := a.Build(folder, options...)
	if err != nil {
		return nil, err
	}
	if err := ExtrasOf(body).read(folder, a.KeptSettings, a.KeptFiles); err != nil {
		return nil, err
	}
	p := &Plan{Model: body, body: body, optional: a.Optional, headInit: a.HeadInit}
	addFit(p, a.Fit, body)
	if a.GGUF.Layout != nil {
		p.layout = func() Layout { return a.GGUF.Layout(body) }
	}
	head, err := a.chooseHead(folder, want)
	if head == nil || err != nil {
		return p, err
	}
	return p, head.add(p, folder, options)
}

// chooseHead returns the first head of the wanted type that the folder asks for. If there is none,
// and the body will not do, a new head is the first of that type.
func (a Of[M]) chooseHead(folder *Folder, want reflect.Type) (Head, error) {
	heads := slices.DeleteFunc(slices.Clone(a.Heads), func(h Head) bool { return !h.is(want) })
	for _, head := range heads {
		if chosen, err := head.chosen(folder); chosen || err != nil {
			return head, err
		}
	}
	if folder.newHead && len(heads) > 0 && !reflect.TypeFor[M]().AssignableTo(want) {
		return heads[0], nil
	}
	return nil, nil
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
