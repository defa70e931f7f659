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
// name may also be a GGUF file, or one on the hub as in "owner/model/file.gguf". Its matrices stay
// as small as the file has them.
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
	if err := s.fill(plan, files); err != nil {
		return nil, err
	}
	module.Eval(plan.Model)
	return plan.Model, nil
}

func (s settings) fill(plan *arch.Plan, files fs.FS) error {
	if folder, isGGUF := files.(ggufFolder); isGGUF {
		model, err := folder.model()
		if err != nil {
			return err
		}
		return plan.LoadGGUF(model, s.weights...)
	}
	weights := &cachedWeights{FS: files}
	return weights.explain(plan.Load(weights, s.weights...))
}
