package resnet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
)

// Architecture loads and saves the folders of timm's plain ResNets.
var Architecture = arch.Of[*Model]{
	Names:    slices.Sorted(maps.Keys(timmResNets)),
	Build:    build,
	Describe: describe,
	HeadInit: headInit,
}

// headInit is that of PyTorch's Linear: uniform within ±1/√inputs.
var headInit = nnlayers.KaimingUniform(math.Sqrt(1.0/3), nnlayers.FanIn)

// timmStem is the width of the first convolution in each of timmResNets.
const timmStem = 64

var timmResNets = map[string]Config{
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

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	file := struct {
		Classes       int             `json:"num_classes"`
		Arguments     json.RawMessage `json:"model_args"`
		Preprocessing *Preprocessing  `json:"pretrained_cfg"`
		Labels        labelNames      `json:"label_names"`
	}{Classes: 1000, Arguments: json.RawMessage("{}")}
	if err := folder.Decode(&file, arch.Supported{"global_pool": {`"avg"`}}); err != nil {
		return nil, err
	}
	c := timmResNets[folder.Name]
	arguments := timmArguments{c.Blocks, stageWidths(timmStem), 3}
	inFile := struct {
		Arguments *timmArguments `json:"model_args"`
	}{&arguments}
	if err := folder.Decode(&inFile, nil); err != nil { // unlike the strict decoder, it knows the line
		return nil, err
	}
	strict := json.NewDecoder(bytes.NewReader(file.Arguments))
	strict.DisallowUnknownFields()
	if err := cmp.Or(strict.Decode(&arguments), arch.CheckLayers(arguments.Blocks[:]...)); err != nil {
		return nil, fmt.Errorf("these model_args are not supported: %w", err)
	}
	if arguments.Widths != stageWidths(arguments.Widths[0]) {
		return nil, fmt.Errorf("the channels %v are not supported: "+
			"each stage must be twice as wide as the last", arguments.Widths)
	}
	c.Blocks, c.Channels, c.Width = arguments.Blocks, arguments.Channels, arguments.Widths[0]
	c.Stem, c.Classes = timmStem, file.Classes
	m := New(c, options...)
	m.Labels = file.Labels
	if file.Preprocessing == nil { // older files have its keys at the top
		return m, folder.Decode(&m.Preprocessing, nil)
	}
	m.Preprocessing = *file.Preprocessing
	return m, nil
}

// describe reads the sizes off the layers, since fine-tuning usually replaces the last one.
// A network that it describes wrongly does not pass the check before a save.
func describe(m *Model) (arch.Description, error) {
	architecture, expansion := "resnet18", 1
	if block, err := module.Lookup[*Block](m, "layer1.0"); err == nil && block.Conv3 != nil {
		architecture, expansion = "resnet50", 4
	}
	classes, features := m.FC.Weight.Stored().Size(0), m.FC.Weight.Stored().Size(1)
	arguments := timmArguments{
		Widths:   stageWidths(features / expansion / 8),
		Channels: m.Conv1.Weight.Stored().Size(1),
	}
	for i, stage := range []*nnlayers.Sequential{m.Layer1, m.Layer2, m.Layer3, m.Layer4} {
		arguments.Blocks[i] = len(stage.Layers)
	}
	weights := struct {
		Preprocessing
		Classes    int    `json:"num_classes"`
		Classifier string `json:"classifier"`
	}{m.Preprocessing, classes, "fc"}
	if weights.Size == nil {
		weights.Size = []int{arguments.Channels, 224, 224}
	}
	settings := arch.Settings{
		"architecture":   architecture,
		"num_classes":    classes,
		"model_args":     arguments,
		"pretrained_cfg": weights,
	}
	if m.hasLabels() {
		settings["label_names"] = m.Labels
	}
	return arch.Description{Settings: settings}, nil
}
