package arch_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

type BagConfig struct {
	Vocab int `json:"vocab_size"`
	Width int `json:"hidden_size"`
}

// Bag embeds a text as the mean of its words' vectors.
type Bag struct {
	module.Base
	arch.Extras
	Config BagConfig
	Words  *nnlayers.Embedding
}

func NewBag(c BagConfig, options ...nnlayers.Option) *Bag {
	return module.Register(&Bag{Config: c, Words: nnlayers.NewEmbedding(c.Vocab, c.Width, options...)})
}

func (b *Bag) Forward(ids *tensor.Tensor) *tensor.Tensor { return b.Words.Forward(ids).Mean(1) }

func rename(from, to string) state.Option { return state.Rename(strings.NewReplacer(from, to).Replace) }

var BagArchitecture = arch.Of[*Bag]{
	Names: []string{"bag"},
	Build: func(folder *arch.Folder, options ...nnlayers.Option) (*Bag, error) {
		c := BagConfig{Width: 64}
		if err := folder.Decode(&c, arch.Supported{"pooling": {`"mean"`}}); err != nil {
			return nil, err
		}
		return NewBag(c, options...), nil
	},
	Fit: func(*Bag, *state.File) ([]state.LoadOption, error) {
		return []state.LoadOption{rename("table.", "words.")}, nil
	},
	Describe: func(b *Bag) (arch.Description, error) {
		return arch.Description{
			Config:   b.Config,
			Settings: arch.Settings{"model_type": "bag"},
			Weights:  []state.SaveOption{rename("words.", "table.")},
		}, nil
	},
	KeptSettings: []string{"language"},
	KeptFiles:    []string{"preprocessor_config.json"},
}

func Example() {
	folder, err := os.MkdirTemp("", "bag")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)

	own := pretrained.WithArchitectures(BagArchitecture)
	saved := NewBag(BagConfig{Vocab: 10, Width: 4})
	if err := pretrained.Save(folder, saved, nil, own); err != nil {
		panic(err)
	}
	loaded, err := pretrained.Load[*Bag](context.Background(), folder, own)
	if err != nil {
		panic(err)
	}
	ids := tensor.FromSlice([]int64{1, 2, 7}, 1, 3)
	fmt.Println(loaded.Config, loaded.Forward(ids).Equal(saved.Forward(ids)))
	// Output: {10 4} true
}
