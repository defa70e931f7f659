package pretrained

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/state"
)

// timmStem is the width of the first convolution in each of timmResNets.
const timmStem = 64

var timmResNets = map[string]resnet.Config{
	"resnet18":  {Blocks: [4]int{2, 2, 2, 2}},
	"resnet34":  {Blocks: [4]int{3, 4, 6, 3}},
	"resnet26":  {Blocks: [4]int{2, 2, 2, 2}, Bottleneck: true},
	"resnet50":  {Blocks: [4]int{3, 4, 6, 3}, Bottleneck: true},
	"resnet101": {Blocks: [4]int{3, 4, 23, 3}, Bottleneck: true},
	"resnet152": {Blocks: [4]int{3, 8, 36, 3}, Bottleneck: true},
}

// timmArguments are what a config.json may change of a named architecture.
type timmArguments struct {
	Blocks   [4]int `json:"layers"`
	Widths   [4]int `json:"channels"`
	Channels int    `json:"in_chans"`
}

func stageWidths(first int) [4]int { return [4]int{first, 2 * first, 4 * first, 8 * first} }

func buildResNet(config []byte, options []nnlayers.Option) (module.Module, fitter, error) {
	file := struct {
		Architecture  string
		Classes       int                  `json:"num_classes"`
		Arguments     json.RawMessage      `json:"model_args"`
		Preprocessing resnet.Preprocessing `json:"pretrained_cfg"`
	}{Classes: 1000, Arguments: json.RawMessage("{}")}
	if err := (supported{"global_pool": {`"avg"`}}).decode(config, &file); err != nil {
		return nil, nil, err
	}
	c := timmResNets[file.Architecture]
	arguments := timmArguments{c.Blocks, stageWidths(timmStem), 3}
	strict := json.NewDecoder(bytes.NewReader(file.Arguments))
	strict.DisallowUnknownFields()
	if err := cmp.Or(strict.Decode(&arguments), checkBlocks(arguments.Blocks[:]...)); err != nil {
		return nil, nil, fmt.Errorf("these model_args are not supported: %w", err)
	}
	if arguments.Widths != stageWidths(arguments.Widths[0]) {
		return nil, nil, fmt.Errorf("the channels %v are not supported: each stage must be twice as wide as the last", arguments.Widths)
	}
	c.Blocks, c.Channels, c.Stem, c.Width, c.Classes = arguments.Blocks, arguments.Channels, timmStem, arguments.Widths[0], file.Classes
	m := resnet.New(c, options...)
	m.Preprocessing = file.Preprocessing
	return m, func(*state.File) []state.LoadOption { return nil }, nil
}

// describeResNet reads the sizes off the layers, since fine-tuning usually replaces the last one.
// A network that it describes wrongly does not pass the check in Save.
func describeResNet(m *resnet.Model) description {
	architecture, expansion := "resnet18", 1
	if block, err := module.Lookup[*resnet.Block](m, "layer1.0"); err == nil && block.Conv3 != nil {
		architecture, expansion = "resnet50", 4
	}
	classes, features := m.FC.Weight.Stored().Size(0), m.FC.Weight.Stored().Size(1)
	arguments := timmArguments{Widths: stageWidths(features / expansion / 8), Channels: m.Conv1.Weight.Stored().Size(1)}
	for i, stage := range []*nnlayers.Sequential{m.Layer1, m.Layer2, m.Layer3, m.Layer4} {
		arguments.Blocks[i] = len(stage.Layers)
	}
	weights := struct {
		resnet.Preprocessing
		Classes    int    `json:"num_classes"`
		Classifier string `json:"classifier"`
	}{m.Preprocessing, classes, "fc"}
	if weights.Size == nil {
		weights.Size = []int{arguments.Channels, 224, 224}
	}
	return description{object{}, nil, object{
		"architecture": architecture, "num_classes": classes, "model_args": arguments, "pretrained_cfg": weights,
	}}
}
