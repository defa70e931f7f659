package peft

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// An Adapter is the content of an adapter's files.
type Adapter struct {
	config  configFile
	tensors state.Dict // by their names in transformers
}

// Read reads an adapter's files.
func Read(files fs.FS) (*Adapter, error) {
	config, err := readConfig(files)
	if err != nil {
		return nil, err
	}
	file, err := state.OpenFS(files, WeightsFile)
	if err != nil {
		var olderErr error
		if file, olderErr = state.OpenFS(files, "adapter_model.bin"); errors.Is(olderErr, fs.ErrNotExist) {
			return nil, err
		} else if olderErr != nil {
			return nil, errors.Join(err, olderErr)
		}
	}
	defer file.Close()
	plain := strings.NewReplacer(".base_layer.", ".")
	tensors, err := file.Dict(state.StripPrefix(prefix), state.Rename(plain.Replace))
	if err == nil && len(tensors) == 0 {
		err = fmt.Errorf("%s has no tensors", WeightsFile)
	}
	return &Adapter{config, tensors}, err
}

// Task returns [Config.Task].
func (a *Adapter) Task() string { return a.config.Task }

// Labels returns how many outputs the adapter's own task head has, or 0 if it brings none.
func (a *Adapter) Labels() int {
	for _, out := range []string{"classifier.out_proj", "classifier", "score", "qa_outputs"} {
		if weight := a.tensors[out+".weight"]; weight != nil && weight.Rank() == 2 {
			return weight.Size(0)
		}
	}
	return 0
}

// Apply attaches the adapter to its base, and freezes all that the adapter does not hold. layout
// maps the model's keys to those of transformers. After an error the model is of no use.
func (a *Adapter) Apply(model module.Module, layout ...state.SaveOption) (err error) {
	failure := tensor.Try(func() { err = a.apply(model, layout) })
	return cmp.Or(failure, err)
}

func (a *Adapter) apply(model module.Module, layout []state.SaveOption) error {
	places, err := placesOf(model, layout)
	if err != nil {
		return err
	}
	module.Freeze(model)
	left := maps.Clone(a.tensors)
	take := func(name string) *tensor.Tensor {
		defer delete(left, name)
		return left[name]
	}
	for _, p := range places {
		whole := take(p.name)
		var down, up *tensor.Tensor
		if strings.HasSuffix(p.name, ".weight") && p.embedding {
			if up, down = take(p.layer()+embeddingA), take(p.layer()+embeddingB); up != nil && down != nil {
				down, up = down.T(), up.T()
			}
		} else if strings.HasSuffix(p.name, ".weight") {
			down, up = take(p.layer()+linearA), take(p.layer()+linearB)
		}
		if whole == nil && down == nil && up == nil {
			continue
		}
		if err := a.applyAt(model, p, whole, down, up); err != nil {
			return fmt.Errorf("the adapter of %s: %w", p.name, err)
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("the base has no place for %d of the adapter's tensors, such as %q",
			len(left), slices.Min(slices.Collect(maps.Keys(left))))
	}
	return nil
}

// applyAt replaces the tensor at p by whole, and adds the update up·down. Any of them may be nil.
func (a *Adapter) applyAt(model module.Module, p place, whole, down, up *tensor.Tensor) error {
	if p.Parameter != nil && len(p.Keys) > 1 { // PEFT changes each user of a tied weight on its own
		p.Parameter = grad.NewParameter(p.Tensor.Detach().Clone())
		p.Parameter.SetTrainable(false)
		p.Tensor = p.Parameter.Stored()
		if err := module.Set(model, p.key, p.Parameter); err != nil {
			return err
		}
	}
	changed := false
	if whole != nil && p.Parameter != nil && p.Tensor.Encoding() != tensor.Dense { // it is replaced
		p.Parameter = grad.NewParameter(p.Tensor.Detach().Dequantize())
		p.Tensor = p.Parameter.Stored()
		if err := module.Set(model, p.key, p.Parameter); err != nil {
			return err
		}
	}
	if whole != nil {
		whole = p.turned(whole.Dequantize()).To(p.Tensor.DType()).ToDevice(p.Tensor.Device())
		if !slices.Equal(whole.Shape(), p.Tensor.Shape()) {
			return fmt.Errorf("it has the shape %v, and the base %v", whole.Shape(), p.Tensor.Shape())
		}
		changed = !whole.Equal(p.Tensor.Detach())
		p.Tensor.Detach().CopyFrom(whole)
	}
	if down == nil && up == nil {
		if p.Parameter != nil {
			p.Parameter.SetTrainable(true)
		}
		return nil
	}
	if down == nil || up == nil || p.Parameter == nil {
		return errors.New("a LoRA needs both of its factors, and a parameter to stand on")
	}
	rank, scale := a.config.rankAndScale(p.layer())
	down, up = down.Flatten(1, -1), up.Flatten(1, -1)
	out, in := p.Tensor.Size(0), p.Tensor.Numel()/p.Tensor.Size(0)
	if !slices.Equal(down.Shape(), []int{rank, in}) || !slices.Equal(up.Shape(), []int{out, rank}) {
		return fmt.Errorf("its factors are %v and %v, but a rank of %d on this base needs %v and %v",
			down.Shape(), up.Shape(), rank, []int{rank, in}, []int{out, rank})
	}
	lora := nnlayers.NewLoRA(p.Parameter, rank, nnlayers.LoRADropout(a.config.Dropout))
	like := lora.A.Stored()
	lora.A.Stored().Detach().CopyFrom(down.To(like.DType()).ToDevice(like.Device()))
	lora.B.Stored().Detach().CopyFrom(up.To(like.DType()).ToDevice(like.Device()))
	lora.Scale = like.Factory().Full(scale)
	p.Parameter.SetTrainable(changed) // so that a save keeps what differs from the base
	return module.Parametrize(model, p.key, lora)
}
