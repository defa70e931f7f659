package pretrained

import (
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// An Option changes how a model or a tokenizer is loaded. Only [WithArchitectures] affects a save.
type Option func(*settings)

type settings struct {
	files         fs.FS
	revision      string
	progress      io.Writer
	factory       tensor.Factory
	architectures arch.List
	overrides     arch.Settings
	weights       []state.LoadOption
	newHead       bool
	labels        []string
}

func newSettings(options []Option) settings {
	s := settings{
		revision: "main", progress: io.Discard, architectures: architectures, overrides: arch.Settings{},
	}
	for _, option := range options {
		option(&s)
	}
	return s
}

// Revision chooses a branch, a tag or a commit on the hub, instead of "main". A folder has none.
func Revision(revision string) Option { return func(s *settings) { s.revision = revision } }

// FromFS looks for the model in files, such as an embed.FS, and nowhere else. The name is then a
// folder in files, or "." for its root.
func FromFS(files fs.FS) Option { return func(s *settings) { s.files = files } }

// Progress shows each download on w, which should be a terminal, in one line that is rewritten.
// Without it nothing is shown.
func Progress(w io.Writer) Option { return func(s *settings) { s.progress = w } }

// WithFactory builds a model in f's dtype and on its device, instead of in float32 on the CPU.
func WithFactory(f tensor.Factory) Option { return func(s *settings) { s.factory = f } }

// Quantized gives the model that module.Quantize would make of it, but quantizes each weight as it
// is read, so the dense model is never in memory. A new head stays dense.
func Quantized(encoding tensor.Encoding, except ...string) Option {
	return func(s *settings) { s.weights = append(s.weights, state.Quantized(encoding, except...)) }
}

// Compact leaves the matrices of a 16-bit file in 16 bits, while the model computes in its own
// dtype. Like quantized ones they cannot be trained. GGUF files are always loaded so.
func Compact() Option {
	return func(s *settings) { s.weights = append(s.weights, state.Compact()) }
}

// Mapped maps the weights from their file where the model takes them as they are. No program may
// write into that file while the model lives; see [state.Mapped].
func Mapped() Option { return func(s *settings) { s.weights = append(s.weights, state.Mapped()) } }

// NewHead gives the model a head to train, of the type that is loaded, with these labels. It stands
// on a plain checkpoint or replaces the checkpoint's own. A head for answers takes no labels.
//
// The layer that scores the labels is always drawn afresh. So are the head's other layers and the
// pooler, if the file lacks them. Every other weight must be in the file.
func NewHead(labels ...string) Option {
	return func(s *settings) { s.newHead, s.labels = true, slices.Clone(labels) }
}

// Override replaces settings of config.json, such as "hidden_dropout_prob", before the model is
// built. A name that neither the file nor the architecture knows is an error.
func Override(config arch.Settings) Option {
	return func(s *settings) { maps.Copy(s.overrides, config) }
}

// WithArchitectures adds your own architectures, which come before the zoo's of the same name.
func WithArchitectures(own ...arch.Architecture) Option {
	return func(s *settings) { s.architectures = slices.Concat(own, s.architectures) }
}
