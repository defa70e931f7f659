package finetune

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/peft"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const defaultRank = 16

// planAdapter plans a LoRA on a decoder. A model that is an adapter already goes on training.
func (j Job) planAdapter(ctx context.Context, model pretrained.TrainableLanguageModel) (*plan, error) {
	words, err := pretrained.LoadTokenizer(ctx, j.Model, j.loading()...)
	if err != nil {
		return nil, err
	}
	sequences, err := j.readSequences(words, model.Context())
	if err != nil {
		return nil, err
	}
	origin := peft.Config{Base: j.Model}
	if hasAdapters(model) {
		origin, err = j.originOfAdapter(ctx)
	} else {
		rank := cmp.Or(j.Rank, defaultRank)
		err = nnlayers.AddLoRA(model, rank, blockWeights(model), nnlayers.Alpha(float64(2*rank)))
	}
	if err != nil {
		return nil, err
	}
	p := &plan{
		task: Adapter, model: model, trained: changingPartOf(model),
		batch: 8, rate: 3e-4, partTokens: 512,
	}
	for _, s := range sequences {
		p.examples = append(p.examples, s.example())
	}
	p.load = func(indices []int, _ *tensor.Generator) (batch, error) {
		return sequenceBatch(sequences, indices), nil
	}
	p.forward = func(inputs ...*tensor.Tensor) *tensor.Tensor {
		ids, counted := inputs[0], inputs[1]
		return model.ForwardAt(ids, nil, counted) // no token sees the padding after it
	}
	p.save = func(folder string) error {
		revision := pretrained.Revision(cmp.Or(origin.Revision, "main"))
		return pretrained.SaveAdapter(folder, model, origin.Base, words, revision)
	}
	return p, nil
}

func (j Job) originOfAdapter(ctx context.Context) (origin peft.Config, err error) {
	if j.Rank != 0 {
		return origin, fmt.Errorf("%s is an adapter, whose rank cannot change", j.Model)
	}
	text, err := pretrained.ReadFile(ctx, j.Model, peft.ConfigFile, j.loading()...)
	if err != nil {
		return origin, err
	}
	return origin, state.DecodeJSON(text, &origin)
}

// blockWeights returns the keys of the weights of all linear layers but the head.
func blockWeights(model module.Module) []string {
	var keys []string
	for key, m := range module.Modules(model) {
		if _, linear := m.(*nnlayers.Linear); linear && strings.Contains(key, ".") {
			keys = append(keys, key+".weight")
		}
	}
	return keys
}

// changingPart is all that training changes in a model with adapters.
type changingPart struct {
	module.Base
	Parameters []*grad.Parameter
	Streams    []*tensor.Generator
}

func changingPartOf(model module.Module) *changingPart {
	part := &changingPart{}
	for _, parameter := range module.Parameters(model) {
		if parameter.Trainable() {
			part.Parameters = append(part.Parameters, parameter)
		}
	}
	for _, stream := range module.Streams(model) {
		part.Streams = append(part.Streams, stream)
	}
	return module.Register(part)
}

// sequenceBatch pads on the right. Each position predicts the token after it.
func sequenceBatch(sequences []sequence, indices []int) batch {
	length := 0
	for _, i := range indices {
		length = max(length, len(sequences[i].ids)-1)
	}
	ids, counted := make([]int64, len(indices)*length), make([]bool, len(indices)*length)
	var targets []int64
	for row, i := range indices {
		s := sequences[i]
		copy(ids[row*length:], s.ids[:len(s.ids)-1])
		copy(counted[row*length:], s.counted[1:])
		targets = append(targets, s.targets()...)
	}
	inputs := []*tensor.Tensor{tensor.FromSlice(ids, -1, length), tensor.FromSlice(counted, -1, length)}
	return batch{inputs, tensor.FromSlice(targets)}
}
