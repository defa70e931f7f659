package resnet

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/state"
)

// BodyArchitecture loads and saves the folders of transformers' ResNetModel and
// ResNetForImageClassification.
var BodyArchitecture = arch.Of[*Body]{
	Names: []string{"resnet"},
	Build: buildBody,
	Fit: func(*Body, *state.File) ([]state.LoadOption, error) {
		return []state.LoadOption{state.StripPrefix("resnet"), renameBody(fileKey, ownKey)}, nil
	},
	Describe: func(m *Body) (arch.Description, error) {
		return arch.Description{
			Config:   m.Config,
			Settings: arch.Settings{"model_type": "resnet", "architectures": []string{"ResNetModel"}},
			Weights:  []state.SaveOption{renameBody(ownKey, fileKey)},
		}, nil
	},
	Heads:        []arch.Head{vision.Head},
	HeadInit:     headInit,
	KeptSettings: []string{"out_features", "out_indices"},
	KeptFiles:    []string{vision.PreprocessorFile},
}

func buildBody(folder *arch.Folder, options ...nnlayers.Option) (*Body, error) {
	c := BodyConfig{
		Channels: 3, Stem: 64, Widths: []int{256, 512, 1024, 2048}, Blocks: []int{3, 4, 6, 3},
		Kind: "bottleneck", Activation: "relu",
	}
	if err := cmp.Or(folder.Decode(&c, nil), arch.CheckLayers(c.Blocks...)); err != nil {
		return nil, err
	}
	total := 0
	for _, count := range c.Blocks {
		total += count
	}
	if err := arch.CheckLayers(total); err != nil {
		return nil, err
	}
	return NewBody(c, options...), nil
}

const ownKey, fileKey = 0, 1

// bodyKeys are the layers' keys in the model and in a file. The numbers are a stage's and a block's.
var bodyKeys = [][2]string{
	{"conv1", "embedder.embedder.convolution"},
	{"bn1", "embedder.embedder.normalization"},
	{"stages.%s.%s.conv1", "encoder.stages.%s.layers.%s.layer.0.convolution"},
	{"stages.%s.%s.conv2", "encoder.stages.%s.layers.%s.layer.1.convolution"},
	{"stages.%s.%s.conv3", "encoder.stages.%s.layers.%s.layer.2.convolution"},
	{"stages.%s.%s.bn1", "encoder.stages.%s.layers.%s.layer.0.normalization"},
	{"stages.%s.%s.bn2", "encoder.stages.%s.layers.%s.layer.1.normalization"},
	{"stages.%s.%s.bn3", "encoder.stages.%s.layers.%s.layer.2.normalization"},
	{"stages.%s.%s.downsample.0", "encoder.stages.%s.layers.%s.shortcut.convolution"},
	{"stages.%s.%s.downsample.1", "encoder.stages.%s.layers.%s.shortcut.normalization"},
}

// renameBody maps one column of bodyKeys to the other.
func renameBody(from, to int) state.Option {
	var patterns []*regexp.Regexp
	for _, keys := range bodyKeys {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(keys[from]+"."), "%s", `(\d+)`)
		patterns = append(patterns, regexp.MustCompile("^"+pattern))
	}
	return state.Rename(func(key string) string {
		for i, pattern := range patterns {
			if found := pattern.FindStringSubmatch(key); found != nil {
				layer := bodyKeys[i][to]
				if len(found) > 1 {
					layer = fmt.Sprintf(layer, found[1], found[2])
				}
				return layer + "." + key[len(found[0]):]
			}
		}
		return key
	})
}
