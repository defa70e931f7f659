package arch

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// WithNewHead returns the folder as if its config.json had these labels. The model that is built
// from it has a head of the wanted type, whatever the folder asks for, with new weights.
func (f *Folder) WithNewHead(labels []string) (*Folder, error) {
	byID, ids := map[string]string{}, map[string]int{}
	for id, label := range labels {
		if _, taken := ids[label]; taken {
			return nil, fmt.Errorf("the label %q is given twice", label)
		}
		byID[strconv.Itoa(id)], ids[label] = label, id
	}
	settings := Settings{"id2label": nil, "label2id": nil, "num_labels": nil, "problem_type": nil}
	if len(labels) > 0 {
		settings["id2label"], settings["label2id"], settings["num_labels"] = byID, ids, len(labels)
		// timm has other names for them.
		settings["label_names"], settings["num_classes"] = labels, len(labels)
		settings["label_descriptions"] = nil
	}
	changed, err := f.with(settings)
	if err != nil {
		return nil, err
	}
	changed.newHead, changed.labels = true, labels
	return changed, nil
}

// A newHead says which parameters are drawn, and how.
type newHead struct {
	scoring   map[string]bool          // these have a row for each label, and are always drawn
	mustLoad  map[*grad.Parameter]bool // the body, less its optional children
	matrices  nnlayers.Initializer
	generator *tensor.Generator
}

func (l List) planNewHead(p *Plan, folder *Folder, factory tensor.Factory) (*newHead, error) {
	scoring, err := l.scoringKeys(p.Model, folder)
	if err != nil {
		return nil, err
	}
	var spread struct {
		Usual float64 `json:"initializer_range"`
		BART  float64 `json:"init_std"`
	}
	if err := folder.Decode(&spread, nil); err != nil {
		return nil, err
	}
	h := &newHead{scoring, map[*grad.Parameter]bool{}, p.headInit, factory.Generator}
	if h.matrices == nil {
		err = tensor.Try(func() {
			h.matrices = nnlayers.Normal(0, cmp.Or(spread.Usual, spread.BART, 0.02))
		})
	}
	for key, parameter := range module.Parameters(p.body) {
		holdsKey := func(child string) bool { return strings.HasPrefix(key, child+".") }
		h.mustLoad[parameter] = !slices.ContainsFunc(p.optional, holdsKey)
	}
	return h, err
}

// scoringKeys finds the parameters that would have another shape with one more label.
func (l List) scoringKeys(model module.Module, folder *Folder) (map[string]bool, error) {
	more := make([]string, len(folder.labels)+1)
	for i := range more {
		more[i] = strconv.Itoa(i)
	}
	larger, err := folder.WithNewHead(more)
	if err != nil {
		return nil, err
	}
	other, err := l.build(larger, reflect.TypeOf(model), tensor.Factory{})
	if err != nil && len(folder.labels) == 0 {
		return nil, nil // it takes no labels
	} else if err != nil {
		return nil, err
	}
	scoring, otherShapes := map[string]bool{}, shapes(other.Model)
	for key, shape := range shapes(model) {
		if otherShapes[key] != shape {
			scoring[key] = true
		}
	}
	switch {
	case len(scoring) == 0 && len(folder.labels) > 0:
		return nil, fmt.Errorf("a %T has no labels; load a classifier's type to give it a new head",
			model)
	case len(scoring) > 0 && len(folder.labels) == 0:
		return nil, fmt.Errorf("a new %T needs its labels", model)
	}
	return scoring, nil
}

// draw fills the new parameters, and returns all their keys. inFile has the file's keys.
func (h *newHead) draw(
	entries []module.Entry, inFile map[string]string, parts []Part,
) (drawn map[string]bool, err error) {
	drawn = map[string]bool{}
	for _, e := range entries {
		first := e.Keys[0]
		given := slices.ContainsFunc(e.Keys, func(key string) bool { return inFile[key] != "" })
		loaded := given || h.mustLoad[e.Parameter] || inParts(first, parts)
		if e.Parameter == nil || loaded && !h.scoring[first] {
			continue
		}
		if err := h.fill(first, e.Parameter); err != nil {
			return nil, fmt.Errorf("%s: %w", first, err)
		}
		for _, key := range e.Keys {
			drawn[key] = true
		}
	}
	return drawn, nil
}

func (h *newHead) fill(key string, p *grad.Parameter) (err error) {
	t, initializer := p.Stored(), h.matrices
	if strings.HasSuffix(key, "bias") {
		initializer = nnlayers.Constant(0)
	} else if t.Rank() == 1 { // a norm's weight
		initializer = nnlayers.Constant(1)
	}
	f := tensor.Factory{DType: t.DType(), Device: t.Device(), Generator: h.generator}
	failure := tensor.Try(func() { err = p.Set(initializer(f, t.Shape()...)) })
	return cmp.Or(failure, err)
}
