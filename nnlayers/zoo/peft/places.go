package peft

import (
	"cmp"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// prefix begins every key of an adapter's file.
const prefix = "base_model.model."

// The endings of the keys of a LoRA's factors. An embedding's are transposed and change places.
const (
	linearA, linearB       = ".lora_A.weight", ".lora_B.weight"
	embeddingA, embeddingB = ".lora_embedding_A", ".lora_embedding_B"
)

// A place is one key of a tensor of the base model. A tied tensor has several.
type place struct {
	module.Entry
	key        string
	name       string // the key in transformers
	transposed bool   // in transformers, as GPT-2's projections are
	embedding  bool
}

func (p place) layer() string { return parent(p.name) }

func (p place) isIn(layer string) bool { return strings.HasPrefix(p.name, layer+".") }

func parent(key string) string { return key[:max(strings.LastIndex(key, "."), 0)] }

// placesOf lists those of the model, without what its adapters hold.
func placesOf(model module.Module, layout []state.SaveOption) ([]place, error) {
	entries, err := module.Entries(model)
	if err != nil {
		return nil, err
	}
	var places []place
	inAdapter := func(key string) bool { return strings.Contains(key, ".weight.") }
	for _, entry := range entries {
		like := entry.Tensor
		if like.Encoding() != tensor.Dense { // the adapter's layout is that of the dense model
			like = like.Factory().Zeros(1, 1)
		}
		for _, key := range entry.Keys {
			if entry.Transient || inAdapter(key) {
				continue
			}
			name, saved := state.SavedAs(key, like, layout...)
			_, notEmbedding := module.Lookup[*nnlayers.Embedding](model, parent(key))
			places = append(places, place{
				Entry: entry, key: key, name: cmp.Or(name, key), // a file leaves out a tied head
				transposed: saved != like && saved.Rank() == 2, embedding: notEmbedding == nil,
			})
		}
	}
	return places, nil
}

// turned takes the place's tensor from our layout to that of transformers, or back.
func (p place) turned(t *tensor.Tensor) *tensor.Tensor {
	if p.transposed && t.Rank() == 2 {
		return t.T()
	}
	return t
}
