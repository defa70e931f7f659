package pretrained

import (
	"context"
	"fmt"
	"reflect"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/arch"
)

// Load returns the model in the folder name or, if there is none, the one with that Hugging Face
// name. M is a model's type, such as *bert.Model, or an interface such as [LanguageModel] to take
// whichever the files describe.
//
// The model is in eval mode, and float32 whatever the files hold. Every weight comes from the
// files, and none is drawn at random without [NewHead]. What config.json asks for and the model
// cannot do is an error, before any weights are downloaded.
func Load[M module.Module](ctx context.Context, name string, options ...Option) (M, error) {
	model, err := load(ctx, name, reflect.TypeFor[M](), options)
	if err != nil {
		var none M
		return none, fmt.Errorf("cannot load %q: %w", name, err)
	}
	return model.(M), nil
}

const configFile = arch.ConfigFile

func load(
	ctx context.Context, name string, want reflect.Type, options []Option,
) (module.Module, error) {
	s, err := open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	folder, err := arch.Open(func(file string) ([]byte, error) { return s.read(ctx, file) })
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
	weights := s.files(ctx)
	if err := plan.Load(weights); err != nil {
		return nil, weights.explain(err)
	}
	module.Eval(plan.Model)
	return plan.Model, nil
}
