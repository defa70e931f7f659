package pretrained

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/peft"
)

// Load returns the model in the folder name or, if there is none, the one with that Hugging Face
// name. M is a model's type, such as *bert.Model, or an interface such as [LanguageModel] to take
// whichever the files describe.
//
// The model is in eval mode, and float32 whatever the files hold. Every weight comes from the
// files, and none is drawn at random without [NewHead]. What config.json asks for and the model
// cannot do is an error, before any weights are downloaded.
//
// If name holds a LoRA adapter in PEFT's format, Load returns its base, frozen, with the adapter.
func Load[M module.Module](ctx context.Context, name string, options ...Option) (M, error) {
	s := newSettings(options)
	load := func(files fs.FS) (module.Module, error) {
		return s.loadWithAdapter(ctx, files, reflect.TypeFor[M]())
	}
	model, err := withFolder(ctx, name, s, []string{arch.ConfigFile, peft.ConfigFile}, load)
	if err != nil {
		var none M
		return none, fmt.Errorf("cannot load %q: %w", name, err)
	}
	return model.(M), nil
}

func (s settings) load(files fs.FS, want reflect.Type) (module.Module, error) {
	folder, err := arch.Open(func(file string) ([]byte, error) {
		data, err := fs.ReadFile(files, file)
		return bytes.TrimPrefix(data, []byte("\ufeff")), err
	})
	if err != nil {
		return nil, err
	}
	if s.newHead {
		if folder, err = folder.WithNewHead(s.labels); err != nil {
			return nil, err
		}
	}
	if folder, err = folder.WithSettings(s.overrides); err != nil {
		return nil, err
	}
	plan, err := s.architectures.Build(folder, want, s.factory)
	if err != nil {
		return nil, err
	}
	weights := &cachedWeights{FS: files}
	if err := plan.Load(weights); err != nil {
		return nil, weights.explain(err)
	}
	module.Eval(plan.Model)
	return plan.Model, nil
}
