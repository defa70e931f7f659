package resnet

import (
	"encoding/json"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/tensor"
)

// Embed maps images to what the last layer starts from, [batch, features].
func (m *Model) Embed(images *tensor.Tensor) *tensor.Tensor { return m.Features(images).Mean(2, 3) }

// Classes returns Labels if there is one for each logit, and otherwise LABEL_0, LABEL_1 and so on.
func (m *Model) Classes() heads.Classes {
	if m.hasLabels() {
		return heads.Classes{Labels: m.Labels}
	}
	labels := make([]string, m.FC.Weight.Stored().Size(0))
	for i := range labels {
		labels[i] = fmt.Sprint("LABEL_", i)
	}
	return heads.Classes{Labels: labels}
}

// hasLabels is false too once FC is replaced by a layer of another size.
func (m *Model) hasLabels() bool { return len(m.Labels) == m.FC.Weight.Stored().Size(0) }

// Preprocessor returns Preprocessing as timm's config.json has it.
func (m *Model) Preprocessor() vision.Preprocessor {
	config, _ := json.Marshal(map[string]Preprocessing{"pretrained_cfg": m.Preprocessing}) // nil for a NaN
	return vision.Preprocessor{ModelType: vision.Timm, JSON: config}
}

// labelNames are a list in JSON, or an object with numbers for keys.
type labelNames []string

func (l *labelNames) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]string)(l))
	}
	var byID map[int]string
	err := json.Unmarshal(data, &byID)
	for id := range len(byID) {
		name, ok := byID[id]
		if !ok {
			name = fmt.Sprint("LABEL_", id)
		}
		*l = append(*l, name)
	}
	return err
}
