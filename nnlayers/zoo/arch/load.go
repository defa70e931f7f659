package arch

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A List holds architectures. Where two have the same name or model, the first counts.
type List []Architecture

// A Plan is a model that is built and has no weights yet.
type Plan struct {
	Model module.Module

	body     module.Module // Model, or what its head stands on
	optional []string
	parts    []Part
	fits     []func(*state.File) ([]state.LoadOption, error) // the head's first
	layout   func() Layout                                   // in GGUF, or nil

	headInit nnlayers.Initializer
	newHead  *newHead // nil unless one is asked for
}

// Build returns the folder's model, which can be assigned to want, on factory's device and in its
// dtype. It reads no weights.
func (l List) Build(folder *Folder, want reflect.Type, factory tensor.Factory) (*Plan, error) {
	p, err := l.build(folder, want, factory)
	if err != nil {
		return nil, err
	}
	if err := folder.checkOverrides(ExtrasOf(p.body)); err != nil {
		return nil, err
	}
	if folder.newHead {
		p.newHead, err = l.planNewHead(p, folder, factory)
	}
	return p, err
}

func (l List) build(folder *Folder, want reflect.Type, factory tensor.Factory) (*Plan, error) {
	a, err := l.named(folder.Name)
	if err != nil {
		return nil, err
	}
	var p *Plan
	options := []nnlayers.Option{nnlayers.Uninitialized(), nnlayers.WithFactory(factory)}
	failure := tensor.Try(func() { p, err = a.plan(folder, want, options) })
	if err := cmp.Or(failure, err); err != nil {
		return nil, err
	}
	if !reflect.TypeOf(p.Model).AssignableTo(want) {
		return nil, &TypeError{Is: reflect.TypeOf(p.Model), Wanted: want, isHead: a.hasHead(want)}
	}
	return p, nil
}

// A TypeError says that a folder holds another type of model than the one asked for.
type TypeError struct {
	Is, Wanted reflect.Type
	isHead     bool // Wanted could stand on the folder's model
}

func (e *TypeError) Error() string {
	advice := ""
	if e.isHead {
		advice = "; to put that head on it for training, pass pretrained.NewHead"
	}
	return fmt.Sprintf("it is a %v, not a %v%s", e.Is, e.Wanted, advice)
}

func (l List) named(name string) (Architecture, error) {
	var known []string
	for _, a := range l {
		if slices.Contains(a.names(), name) {
			return a, nil
		}
		known = append(known, a.names()...)
	}
	slices.Sort(known)
	return nil, fmt.Errorf("%s: the architecture %q is not supported; these are: %s",
		ConfigFile, name, strings.Join(slices.Compact(known), ", "))
}

func addFit[M module.Module](p *Plan, fit func(M, *state.File) ([]state.LoadOption, error), m M) {
	if fit != nil {
		bound := func(weights *state.File) ([]state.LoadOption, error) { return fit(m, weights) }
		p.fits = slices.Insert(p.fits, 0, bound)
	}
}

// Load fills the model with the weights in files, converted to its dtype. More options, such as
// state.Quantized, apply to the main file.
func (p *Plan) Load(files fs.FS, more ...state.LoadOption) error {
	weights, err := state.OpenFS(files, ".")
	if err != nil {
		return err
	}
	defer weights.Close()
	var keys []string
	for _, entry := range weights.Entries() {
		keys = append(keys, entry.Key)
	}
	for _, inert := range weights.Inert() {
		keys = append(keys, inert.Key)
	}
	if p.newHead == nil { // a new head draws the optional children instead
		if err := p.dropAbsent(keys); err != nil {
			return err
		}
	}
	options := []state.LoadOption{state.ConvertDTypes(), outside(p.parts)}
	for _, fit := range p.fits {
		fitting, err := fit(weights)
		if err != nil {
			return err
		}
		options = append(options, fitting...)
	}
	if err := p.loadMain(weights, append(options, more...)); err != nil {
		return err
	}
	return forParts(p.Model, p.parts, func(child module.Module, folder string) error {
		return state.LoadFS(files, folder, child, state.ConvertDTypes())
	})
}

func (p *Plan) loadMain(weights *state.File, options []state.LoadOption) error {
	entries, err := module.Entries(p.Model)
	if err != nil {
		return err
	}
	renamed, err := weights.Renamed(options...)
	if err != nil {
		return err
	}
	options = append(options, state.Rename(tolerantRename(entries, renamed)))
	inFile, err := weights.Renamed(options...)
	if err != nil {
		return err
	}
	if err := untieDiffering(p.Model, entries, weights, inFile); err != nil {
		return err
	}
	if p.newHead != nil {
		drawn, err := p.newHead.draw(entries, inFile, p.parts)
		if err != nil {
			return err
		}
		options = append(options, state.Only(func(key string) bool { return !drawn[key] }))
	}
	return weights.Load(p.Model, options...)
}

// dropAbsent removes each optional child that none of the keys names.
func (p *Plan) dropAbsent(keys []string) error {
	for _, child := range p.optional {
		name := child[strings.LastIndex(child, ".")+1:]
		hasName := func(key string) bool { return slices.Contains(strings.Split(key, "."), name) }
		if slices.ContainsFunc(keys, hasName) {
			continue
		}
		if err := module.Set(p.body, child, nil); err != nil {
			return err
		}
	}
	return nil
}

func forParts(model module.Module, parts []Part, fn func(module.Module, string) error) error {
	for _, part := range parts {
		if !fs.ValidPath(part.Folder) || !filepath.IsLocal(part.Folder) || part.Folder == "." {
			return fmt.Errorf("%q is not a folder inside the model's", part.Folder)
		}
		child, err := module.Lookup[module.Module](model, part.Key)
		if err != nil {
			return err
		}
		if err := fn(child, part.Folder); err != nil {
			return err
		}
	}
	return nil
}
