package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A LoadOption changes how weights go into a model. Every [Option] is one.
type LoadOption interface{ applyToLoad(*settings) }

// A SaveOption changes how a file is written. Every [Option] is one.
type SaveOption interface{ applyToSave(*settings) }

// An Option chooses, renames or transforms tensors on their way in or out.
//
// [Subtree], [StripPrefix], [AddPrefix] and [Rename] apply in the order given. [Only] and [Transform] always see the
// model's keys: they come after renaming on the way in, and before it on the way out.
type Option interface {
	LoadOption
	SaveOption
}

type settings struct {
	restoring bool // a checkpoint, which may be of a divided model

	renames    []renaming
	filters    []func(key string) bool
	transforms []func(key string, t *tensor.Tensor) *tensor.Tensor

	onlyTuned bool
	tuned     module.Module

	quantize *tensor.Encoding
	except   []string

	compact, mapped  bool
	convert, lenient bool
	report           *Report
	spare            map[*core.Storage]bool // that the load under way made, for the model to take

	floats              *tensor.DType
	fields              Fields
	inheritedFields     map[string]string
	metadata, inherited map[string]string
	shardBytes          int64
	// nameTies writes a tied tensor to safetensors under its first key alone.
	nameTies bool
}

type renaming struct {
	apply   func(key string) string
	subtree string
}

type (
	option     func(*settings)
	loadOption func(*settings)
	saveOption func(*settings)
)

func (o option) applyToLoad(s *settings)     { o(s) }
func (o option) applyToSave(s *settings)     { o(s) }
func (o loadOption) applyToLoad(s *settings) { o(s) }
func (o saveOption) applyToSave(s *settings) { o(s) }

func settingsOf[O LoadOption](options []O) *settings {
	s := &settings{}
	for _, o := range options {
		o.applyToLoad(s)
	}
	return s
}

func saveSettingsOf(options []SaveOption) *settings {
	s := &settings{shardBytes: 5e9}
	for _, o := range options {
		o.applyToSave(s)
	}
	return s
}

// Subtree takes only the keys under path, such as "state_dict" in a nested checkpoint, and removes path from them.
// It is an error if there are none.
func Subtree(path string) Option {
	prefix := dotted(path)
	return option(func(s *settings) {
		s.renames = append(s.renames, renaming{subtree: path, apply: func(key string) string {
			if rest, under := strings.CutPrefix(key, prefix); under {
				return rest
			}
			return ""
		}})
	})
}

// StripPrefix removes leading steps, such as "module", from the keys that have them. The final dot is optional.
func StripPrefix(prefix string) Option {
	return Rename(func(key string) string { return strings.TrimPrefix(key, dotted(prefix)) })
}

// AddPrefix puts leading steps before every key. The final dot is optional.
func AddPrefix(prefix string) Option {
	return Rename(func(key string) string { return dotted(prefix) + key })
}

func dotted(path string) string {
	if path == "" {
		return ""
	}
	return strings.TrimSuffix(path, ".") + "."
}

// Rename maps each key to a new one, or to "" to leave the tensor out. The Replace method of a strings.Replacer
// fits. Two keys that become one are an error.
func Rename(rename func(key string) string) Option {
	return option(func(s *settings) { s.renames = append(s.renames, renaming{apply: rename}) })
}

// Only keeps the keys that keep accepts. A load ignores all others, both the file's
// and the model's, and is as strict as ever about the rest.
func Only(keep func(key string) bool) Option {
	return option(func(s *settings) { s.filters = append(s.filters, keep) })
}

// Transform replaces each tensor with what transform returns, such as its transpose. It is called on the caller's
// goroutine, must not change t in place, and returns t itself to leave it alone. A quantized t
// comes as it is; its Dequantize gives the values.
func Transform(transform func(key string, t *tensor.Tensor) *tensor.Tensor) Option {
	return option(func(s *settings) { s.transforms = append(s.transforms, transform) })
}

// ConvertDTypes lets a load convert each tensor to the dtype that the model has for it. Rounding is accepted;
// a finite value that would become infinite, or one that an integer dtype cannot hold, is an error.
// It also lets a quantized weight of the model round the dense values of a file.
func ConvertDTypes() LoadOption {
	return loadOption(func(s *settings) { s.convert = true })
}

// Lenient lets a load succeed with missing and unexpected keys, and lists them in report, which must not be nil.
// A wrong shape or dtype is still an error. So is a load that matches no key, or fewer than a change of prefix would.
func Lenient(report *Report) LoadOption {
	return loadOption(func(s *settings) { s.lenient, s.report = true, report })
}

// FloatsAs saves floating-point tensors as dtype, also those that are quantized. A finite value
// that would become infinite is an error. GGUF keeps its vectors as they are, as llama.cpp needs.
func FloatsAs(dtype tensor.DType) SaveOption {
	return saveOption(func(s *settings) { s.floats = &dtype })
}

// Metadata adds entries to the metadata of a safetensors or GGUF file. With another format it is
// an error.
func Metadata(entries map[string]string) SaveOption {
	return saveOption(func(s *settings) {
		if s.metadata == nil {
			s.metadata = map[string]string{}
		}
		maps.Copy(s.metadata, entries)
	})
}

// ShardSize sets the most bytes of tensors in each shard of a .safetensors.index.json. The default is 5 GB.
// A larger tensor gets a shard to itself.
func ShardSize(bytes int64) SaveOption {
	return saveOption(func(s *settings) { s.shardBytes = bytes })
}

func (s *settings) keeps(key string) bool {
	return !slices.ContainsFunc(s.filters, func(keep func(string) bool) bool { return !keep(key) })
}

func (s *settings) filter(items []item) []item {
	return slices.DeleteFunc(items, func(it item) bool { return !s.keeps(it.key) })
}

func (s *settings) rename(items []item) ([]item, error) {
	for _, step := range s.renames {
		renamed := make([]item, 0, len(items))
		was := make(map[string]string, len(items))
		for _, it := range items {
			key := step.apply(it.key)
			if key == "" {
				continue
			}
			if other, taken := was[key]; taken {
				return nil, fmt.Errorf("%q and %q are both renamed to %q", other, it.key, key)
			}
			was[key], it.key = it.key, key
			renamed = append(renamed, it)
		}
		if step.subtree != "" && len(renamed) == 0 {
			return nil, fmt.Errorf("no key is under %q: they begin with %s", step.subtree, firstSteps(items))
		}
		items = renamed
	}
	return items, nil
}

func firstSteps(items []item) string {
	var steps []string
	for _, it := range items {
		if step, _, _ := strings.Cut(it.key, "."); len(steps) < 20 && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	return fmt.Sprintf("%q", steps)
}

// transform applies the transforms to items that are in memory.
func (s *settings) transform(items []item) error {
	for _, transform := range s.transforms {
		for i := range items {
			it := &items[i]
			err := guard(it.key, func() error {
				given := inner.Unmarked(it.tensor)
				switch result := transform(it.key, given); result {
				case nil:
					return errors.New("the transform returned nil: leave a key out with state.Only")
				case given: // Keeping the tensor's identity keeps its ties.
				default:
					it.tensor = result
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
