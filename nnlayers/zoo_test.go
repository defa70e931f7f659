package nnlayers_test

import (
	"testing"

	"github.com/strut/strut/internal/expect"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/tensor"
)

func TestModelsObeyTheStorageOptionsAndRefuseOthers(t *testing.T) {
	for name, build := range map[string]func(nn.Option){
		"gpt2": func(o nn.Option) {
			gpt2.New(gpt2.Config{Vocab: 3, Context: 2, Width: 2, Heads: 1, Layers: 1}, o)
		},
		"bert": func(o nn.Option) {
			bert.New(bert.Config{Vocab: 3, Context: 2, Width: 2, Hidden: 2, Heads: 1, Layers: 1}, o)
		},
		"llama": func(o nn.Option) {
			llama.New(llama.Config{Vocab: 3, Context: 2, Width: 2, Hidden: 2, Heads: 1, Layers: 1},
				o)
		},
		"resnet": func(o nn.Option) {
			resnet.New(resnet.Config{Blocks: [4]int{1, 1, 1, 1}, Channels: 1, Width: 1, Classes: 2},
				o)
		},
	} {
		next := tensor.DefaultGenerator().Clone().Uint64()
		if build(nn.WithFactory(tensor.Factory{Generator: tensor.NewGenerator(1)})); tensor.DefaultGenerator().Uint64() != next {
			t.Errorf("%s drew from the default generator", name)
		}
		expect.Refused(t, name+".New: the option WeightInit does not apply", func() {
			build(nn.WeightInit(nn.Normal(0, 0.01)))
		})
	}
}
