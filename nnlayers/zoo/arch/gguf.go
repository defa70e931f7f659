package arch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/internal/configjson"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// GGUF says how an architecture's models are held in the files of llama.cpp.
type GGUF[M module.Module] struct {
	// Names are the values of general.architecture.
	Names []string
	// Read returns the Config and Settings of the config.json that the header stands for.
	Read func(h *Header) Description
	// Write is the reverse of Read. It refuses a model that llama.cpp would run differently.
	Write func(model M) (GGUFDescription, error)
	// Layout says how the model's weights lie in a file.
	Layout func(model M) Layout
}

// A GGUFDescription is the header that a model is saved with.
type GGUFDescription struct {
	// Name is general.architecture, which is put before the keys of the Fields.
	Name   string
	Fields state.Fields
	// Factors are vectors that are settings and no weights, by their keys.
	Factors map[string][]float64
}

// A Layout maps a model's weights to those of a GGUF file.
type Layout struct {
	// Layers maps the path of each layer in the model to its name in the file. Both have "#" in
	// place of a block's number.
	Layers map[string]string
	// FromFile and ToFile transform the weights, under the model's keys.
	FromFile, ToFile []state.Option
}

// renaming leaves a key as it is if its layer is not listed.
func renaming(layers map[string]string) state.Option {
	return state.Rename(func(key string) string {
		end := max(strings.LastIndex(key, "."), 0)
		number := layerNumber.FindString(key)
		layer, ok := layers[layerNumber.ReplaceAllString(key[:end], ".#.")]
		if !ok {
			return key
		}
		return strings.Replace(layer, ".#.", number, 1) + key[end:]
	})
}

func (a Of[M]) ggufReader() (names []string, read func(*Header) Description) {
	return a.GGUF.Names, a.GGUF.Read
}

func (a Of[M]) describeGGUF(
	model module.Module,
) (d GGUFDescription, l Layout, owned bool, err error) {
	m, owned := a.owned(model)
	if !owned || a.GGUF.Write == nil {
		return d, l, false, nil
	}
	d, err = a.GGUF.Write(m)
	return d, a.GGUF.Layout(m), true, err
}

// A GGUFModel is an open GGUF file whose header describes a model of a known architecture.
type GGUFModel struct {
	// Config is the config.json from which to build the model.
	Config []byte
	header *Header
}

// ReadGGUF reads the header of a file, which must stay open. The settings are added to Config.
func (l List) ReadGGUF(file *state.File, settings Settings) (*GGUFModel, error) {
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	var known []string
	for _, a := range l {
		names, read := a.ggufReader()
		if known = append(known, names...); !slices.Contains(names, h.Name) {
			continue
		}
		d := read(h)
		if h.err != nil {
			return nil, h.err
		}
		config, err := configjson.Merged(d.Config, d.Settings, settings)
		return &GGUFModel{config, h}, err
	}
	slices.Sort(known)
	return nil, fmt.Errorf("general.architecture is %.80q, which is not supported; these are: %s",
		h.Name, strings.Join(known, ", "))
}

// LoadGGUF is [Plan.Load] for a model that was built from g.Config. Matrices stay as small as the
// file has them, and every tensor of the file must have its place.
func (p *Plan) LoadGGUF(g *GGUFModel, more ...state.LoadOption) error {
	if p.layout == nil || p.Model != p.body || p.newHead != nil {
		return fmt.Errorf("a %T cannot be loaded from a GGUF file", p.Model)
	}
	layout, inModel := p.layout(), map[string]string{}
	for layer, name := range layout.Layers {
		inModel[name] = layer
	}
	isWeight := func(key string) bool { return !g.header.taken[key] }
	options := []state.LoadOption{
		renaming(inModel), state.Only(isWeight), state.ConvertDTypes(), state.Compact(),
	}
	for _, option := range layout.FromFile {
		options = append(options, option)
	}
	return g.header.file.Load(p.Model, append(options, more...)...)
}

// SaveGGUF writes model to one file, with more fields such as its tokenizer's. Those come from a
// function of the number of tokens that the model has.
func (l List) SaveGGUF(
	path string, model module.Module, more func(tokens int) (state.Fields, error),
) error {
	if _, _, err := l.files(model, nil, nil); err != nil {
		return err
	}
	d, layout, err := l.describeGGUF(model)
	if err != nil {
		return err
	}
	weights, tokens := state.Dict{}, 0
	for key, p := range module.Parameters(model) { // llama.cpp ties a head that the file lacks
		weights[key] = p.Stored().Detach()
		if layout.Layers[strings.TrimSuffix(key, ".weight")] == "token_embd" {
			tokens = p.Stored().Size(0)
		}
	}
	for key, factors := range d.Factors {
		weights[key] = tensor.FromSlice(factors)
	}
	fields := state.Fields{
		"general.architecture": state.NewField(d.Name),
		d.Name + ".vocab_size": state.NewField(uint32(tokens)),
	}
	for key, field := range d.Fields {
		fields[d.Name+"."+key] = field
	}
	others, err := more(tokens)
	if err != nil {
		return err
	}
	maps.Copy(fields, others)
	all := []state.SaveOption{state.Transform(widenForLlamaCpp)}
	for _, option := range layout.ToFile {
		all = append(all, option)
	}
	all = append(all, renaming(layout.Layers), state.WithFields(fields))
	return state.Write(path, weights, all...)
}

// widenForLlamaCpp makes vectors float32, in which llama.cpp computes. It has no float64 at all.
func widenForLlamaCpp(_ string, t *tensor.Tensor) *tensor.Tensor {
	if t.Rank() < 2 || t.DType() == tensor.Float64 {
		return t.To(tensor.Float32)
	}
	return t
}

func (l List) describeGGUF(model module.Module) (GGUFDescription, Layout, error) {
	var known []string
	for _, a := range l {
		if d, layout, owned, err := a.describeGGUF(model); owned {
			return d, layout, err
		}
		names, _ := a.ggufReader()
		known = append(known, names...)
	}
	slices.Sort(known)
	return GGUFDescription{}, Layout{}, fmt.Errorf("GGUF cannot hold a %T; it holds these: %s",
		model, strings.Join(known, ", "))
}
