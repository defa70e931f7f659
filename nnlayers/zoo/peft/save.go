package peft

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// written is the adapter_config.json of a save. Full names leave no doubt about which layers count.
type written struct {
	Config
	Type       string             `json:"peft_type"`
	Targets    []string           `json:"target_modules"`
	Whole      []string           `json:"modules_to_save"`
	Ranks      map[string]int     `json:"rank_pattern"`
	Alphas     map[string]float64 `json:"alpha_pattern"`
	Transposed bool               `json:"fan_in_fan_out"`
	Inference  bool               `json:"inference_mode"`

	tensors state.Dict
}

// Save writes the model's LoRAs, and whole each other layer that has trained or can. Of origin it
// takes the Base, Revision and Task. layout maps the model's keys to those of transformers.
func Save(folder string, model module.Module, origin Config, layout ...state.SaveOption) error {
	w := written{
		Config: Config{Base: origin.Base, Revision: origin.Revision, Task: origin.Task},
		Type:   "LORA", Inference: true,
		Ranks: map[string]int{}, Alphas: map[string]float64{}, tensors: state.Dict{},
	}
	var err error
	failure := tensor.Try(func() { err = w.add(model, layout) })
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	err = state.Write(filepath.Join(folder, WeightsFile), w.tensors, state.AddPrefix(prefix))
	if err != nil {
		return err
	}
	return state.WriteFile(filepath.Join(folder, ConfigFile), func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		return encoder.Encode(w)
	})
}

func (w *written) add(model module.Module, layout []state.SaveOption) error {
	places, err := placesOf(model, layout)
	if err != nil {
		return err
	}
	for _, p := range places {
		if p.Parameter != nil && len(p.Parameter.Parametrizations()) > 0 {
			if err := w.addLoRA(p); err != nil {
				return fmt.Errorf("%q: %w", p.key, err)
			}
		}
	}
	if len(w.Targets) == 0 {
		return errors.New("the model has no adapter; add one with nnlayers.AddLoRA")
	}
	return w.addWholeLayers(model, places)
}

// headName matches the head that PEFT expects whole for a task that has one, trained or not.
var headName = regexp.MustCompile(`^(\w*classifier|score|qa_outputs)\b`)

func (w *written) addWholeLayers(model module.Module, places []place) error {
	hasHead := slices.Contains([]string{"SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS"}, w.Task)
	for _, p := range places {
		if head := headName.FindString(p.name); hasHead && head != "" && !slices.Contains(w.Whole, head) {
			w.Whole = append(w.Whole, head)
		}
	}
	tuned, err := state.Snapshot(model, state.OnlyTuned(model))
	if err != nil {
		return err
	}
	for _, p := range places {
		switch layer := p.layer(); {
		case tuned[p.key] == nil || slices.ContainsFunc(w.Whole, p.isIn):
		case slices.Contains(w.Targets, layer):
			name := layer + ".base_layer" + strings.TrimPrefix(p.name, layer)
			w.tensors[name] = p.turned(tuned[p.key].Dequantize())
		case layer == "":
			return fmt.Errorf("%q has trained, and PEFT can only save whole layers", p.key)
		default:
			w.Whole = append(w.Whole, layer)
		}
	}
	for _, layer := range w.Whole {
		for _, p := range places {
			if !p.isIn(layer) {
				continue
			}
			if slices.Contains(w.Targets, p.layer()) {
				return fmt.Errorf("PEFT cannot save all of %s and an adapter inside it", layer)
			}
			w.tensors[p.name] = p.turned(p.Tensor.Detach().Dequantize())
		}
	}
	return nil
}

func (w *written) addLoRA(p place) error {
	stack := p.Parameter.Parametrizations()
	lora, ok := stack[0].(*nnlayers.LoRA)
	if !ok || len(stack) > 1 || !strings.HasSuffix(p.name, ".weight") {
		return errors.New("PEFT holds one LoRA on a layer's weight, and no other parametrization")
	}
	layer, down, up := p.layer(), lora.A.Stored().Detach(), lora.B.Stored().Detach()
	rank := down.Size(0)
	alpha := lora.Scale.Item() * float64(rank)
	if len(w.Targets) == 0 {
		w.Rank, w.Alpha = rank, alpha
	}
	if exact := "^" + regexp.QuoteMeta(layer); rank != w.Rank || alpha != w.Alpha {
		w.Ranks[exact], w.Alphas[exact] = rank, alpha
	}
	if lora.Drop != nil {
		w.Dropout = lora.Drop.P
	}
	w.Targets, w.Transposed = append(w.Targets, layer), w.Transposed || p.transposed
	if p.embedding {
		w.tensors[layer+embeddingA], w.tensors[layer+embeddingB] = up.T(), down.T()
		return nil
	}
	// A convolution's first factor has its kernel, and the second a kernel of ones.
	downShape, upShape := p.Tensor.Shape(), slices.Repeat([]int{1}, p.Tensor.Rank())
	downShape[0], upShape[0], upShape[1] = rank, up.Size(0), rank
	w.tensors[layer+linearA] = down.Reshape(downShape...)
	w.tensors[layer+linearB] = up.Reshape(upShape...)
	return nil
}
