package vision

import (
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A Body is a model that an [ImageClassifier] can stand on.
type Body interface {
	Embedder
	// Summarize maps pixels to what the family's classifier starts from, [batch, Layout().Width].
	Summarize(pixels *tensor.Tensor) *tensor.Tensor
	Layout() Layout
}

// A Layout describes a family's classifier, and names its parts as transformers does.
type Layout struct {
	// Family begins the name of the class, as "ViT" does. Prefix begins the body's keys.
	Family, Prefix string
	// Out is the key of the layer that scores the labels, and Width the size of its input.
	Out   string
	Width int
}

const task heads.Task = "ForImageClassification"

// ImageClassifier is a linear layer on a body.
type ImageClassifier struct {
	module.Base
	Body    Body             `nn:",inline"`
	Out     *nnlayers.Linear `nn:",name=classifier"`
	Labels  []string         // one for each logit
	Problem heads.Problem
}

// NewImageClassifier puts a new layer on body, which loses the parts that a classifier does not
// use. It takes the storage options, and with none it follows the body's dtype and device.
func NewImageClassifier(body Body, labels []string, options ...nnlayers.Option) *ImageClassifier {
	const op = "vision.NewImageClassifier"
	if len(labels) == 0 {
		kit.Fail(op, nil, "needs at least one label")
	}
	options = blocks.OptionsOrLike(options, body)
	if adapter, ok := body.(heads.Adapter); ok {
		adapter.AdaptTo(task, options...)
	}
	out := blocks.NewMaker(op, options).Linear(body.Layout().Width, len(labels))
	return module.Register(&ImageClassifier{Body: body, Out: out, Labels: slices.Clone(labels)})
}

// Forward maps pixels to logits [batch, labels].
func (m *ImageClassifier) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	pixels = m.Received(pixels)
	return m.Observed(m.Out.Forward(m.Body.Summarize(pixels)))
}

// Classes returns what the logits stand for.
func (m *ImageClassifier) Classes() heads.Classes {
	return heads.Classes{Labels: m.Labels, Problem: m.Problem}
}

// Preprocessor returns the body's.
func (m *ImageClassifier) Preprocessor() Preprocessor { return m.Body.Preprocessor() }

const outKey = "classifier"

// Head loads and saves an [ImageClassifier], for the architecture of a model that is a [Body].
var Head = arch.HeadOf[Body, *ImageClassifier]{
	Chosen: arch.ForClass(string(task)),
	Body:   func(m *ImageClassifier) Body { return m.Body },
	Build: func(body Body, f *arch.Folder, options ...nnlayers.Option) (*ImageClassifier, error) {
		classes, err := heads.ReadClasses(f)
		if err != nil {
			return nil, err
		}
		m := NewImageClassifier(body, classes.Labels, options...)
		m.Problem = classes.Problem
		return m, nil
	},
	Fit: func(m *ImageClassifier, _ *state.File) ([]state.LoadOption, error) {
		own := strings.NewReplacer(m.Body.Layout().Out+".", outKey+".")
		return []state.LoadOption{state.Rename(own.Replace)}, nil
	},
	Describe: func(m *ImageClassifier, d *arch.Description) error {
		l := m.Body.Layout()
		m.Classes().Describe(d)
		d.Settings["architectures"] = []string{l.Family + string(task)}
		d.Weights = append(d.Weights, state.Rename(func(key string) string {
			if rest, ok := strings.CutPrefix(key, outKey+"."); ok {
				return l.Out + "." + rest
			}
			return l.Prefix + "." + key
		}))
		return nil
	},
}
