package optim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// An EMA keeps an exponential moving average of a model's weights in a second model.
type EMA[M module.Module] struct {
	source, average M
	decay           float64
	widened         bool // the average is in float32, and the source is not
	// loads counts each parameter's loads from files, until the first update. One more
	// restarts its average.
	loads map[string]int
	// copied has the storage that each quantized weight was last copied from.
	copied map[string]*core.Storage
}

// NewEMA starts an average at model's present weights, or at those that are loaded
// from a file before the first update. Each Update keeps the share
// decay of it; 0.999 is usual. The average of a model with 16-bit parameters is in
// float32, since steps that small would be rounded away.
func NewEMA[M module.Module](model M, decay float64) *EMA[M] {
	if !(decay >= 0 && decay <= 1) {
		core.Fail(fmt.Errorf("the decay %v is not between 0 and 1", decay))
	}
	average, widened := module.Clone(model), false
	for _, p := range module.Parameters(model) {
		if p.Stored().DType().Size() < tensor.Float32.Size() {
			if err := module.To(average, tensor.Float32); err != nil {
				core.Fail(err)
			}
			widened = true
			break
		}
	}
	module.Freeze(average)
	module.Eval(average)
	loads := map[string]int{}
	for key, p := range module.Parameters(model) {
		loads[key] = leafOf(p).Loads
	}
	return &EMA[M]{
		source: model, average: average, decay: decay, widened: widened,
		loads: loads, copied: map[string]*core.Storage{},
	}
}

// Model returns the averaged model, frozen and in eval mode. Update changes it.
func (e *EMA[M]) Model() M { return e.average }

// Update moves the averaged parameters toward the model's, and copies its quantized weights and
// its buffers, transient ones too.
func (e *EMA[M]) Update() (err error) {
	sources, sourceBuffers, err := parametersAndBuffers(e.source)
	if err != nil {
		return err
	}
	averages, averageBuffers, err := parametersAndBuffers(e.average)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(sources, averages, func(a, b module.Entry) bool {
		return a.Keys[0] == b.Keys[0] && slices.Equal(a.Tensor.Shape(), b.Tensor.Shape())
	}) {
		return errAverageOutdated
	}
	thrown := tensor.Try(func() {
		if err = e.copyBuffers(sourceBuffers, averageBuffers, averages); err != nil {
			return
		}
		for i, source := range sources {
			if isQuantized(source.Tensor) || isQuantized(averages[i].Tensor) {
				e.copyQuantized(averages[i], source.Tensor)
				continue
			}
			keep := e.decay
			if load, first := e.loads[source.Keys[0]]; first && load != leafOf(source.Parameter).Loads {
				keep = 0
			}
			_ = grad.Scope(func(in ...*tensor.Tensor) error { // the function returns no error
				blend(in[0], in[1].ToDevice(in[0].Device()), keep)
				return nil
			}, averages[i].Tensor.Detach(), source.Tensor.Detach())
		}
		e.loads = nil
	})
	return cmp.Or(thrown, err)
}

func isQuantized(t *tensor.Tensor) bool { return t.Encoding() != tensor.Dense }

// copyQuantized follows a weight that is or was quantized. While it is, it changes only by getting
// another storage.
func (e *EMA[M]) copyQuantized(average module.Entry, source *tensor.Tensor) {
	key, storage := average.Keys[0], inner.Of(source).Storage()
	if e.copied[key] != storage {
		replace(average.Tensor, source)
		e.copied[key] = storage
	}
}

// replace gives average a copy of values in their own encoding.
func replace(average, values *tensor.Tensor) {
	copied := inner.Unmarked(values).To(average.DType()).ToDevice(average.Device()).Clone()
	inner.Of(average).Replace(inner.Of(copied))
}

var errAverageOutdated = fmt.Errorf("optim: %w since the average was made; make a new one",
	ErrModelChanged)

func parametersAndBuffers(model module.Module) (parameters, buffers []module.Entry, err error) {
	entries, err := module.Entries(model)
	for _, entry := range entries {
		if entry.Parameter != nil {
			parameters = append(parameters, entry)
		} else {
			buffers = append(buffers, entry)
		}
	}
	return parameters, buffers, err
}

// copyBuffers also follows a buffer that has appeared, gone or changed its shape.
func (e *EMA[M]) copyBuffers(sources, targets, parameters []module.Entry) error {
	left := map[string]module.Entry{}
	for _, target := range targets {
		left[target.Keys[0]] = target
	}
	var replacements []module.Entry
	for _, source := range sources {
		target := left[source.Keys[0]].Tensor
		delete(left, source.Keys[0])
		switch {
		case source.Transient && tensor.Try(func() { inner.Of(source.Tensor).View() }) != nil:
			// It was scratch for one pass, and went with that pass's scope.
		case target != nil && takesCopy(target, source.Tensor):
			inner.Unmarked(target).CopyFrom(inner.Unmarked(source.Tensor))
		default:
			source.Tensor = e.placed(source.Tensor, parameters)
			replacements = append(replacements, source)
		}
	}
	var gone []module.Entry
	for _, target := range targets {
		if _, unmatched := left[target.Keys[0]]; unmatched {
			gone = append(gone, module.Entry{Keys: target.Keys, Transient: target.Transient})
		}
	}
	for _, buffer := range slices.Concat(gone, replacements) {
		// A cache in a map or slice grows and shrinks in each model by itself.
		if err := e.assign(buffer.Keys, buffer.Tensor); err != nil && !buffer.Transient {
			return errors.Join(errAverageOutdated, err)
		}
	}
	return nil
}

func takesCopy(target, source *tensor.Tensor) bool {
	return slices.Equal(target.Shape(), source.Shape()) && tensor.Try(func() {
		inner.Of(target).View()
		core.BeginWrite(inner.Of(inner.Unmarked(target)))
	}) == nil
}

// placed returns a copy of buffer that suits the average, which has these parameters.
func (e *EMA[M]) placed(buffer *tensor.Tensor, parameters []module.Entry) *tensor.Tensor {
	buffer = inner.Unmarked(buffer).Clone()
	if e.widened && buffer.DType().IsFloat() {
		buffer = buffer.To(tensor.Float32)
	}
	if len(parameters) > 0 {
		buffer = buffer.ToDevice(parameters[0].Tensor.Device())
	}
	return buffer
}

// assign puts t, which may be nil, in the places of one of the average's buffers.
func (e *EMA[M]) assign(keys []string, t *tensor.Tensor) error {
	for _, key := range keys {
		if err := module.Set(e.average, key, t); err != nil {
			return err
		}
	}
	return nil
}

func savedEntries(model module.Module) ([]module.Entry, error) {
	entries, err := module.Entries(model)
	return slices.DeleteFunc(entries, func(entry module.Entry) bool { return entry.Transient }), err
}

// StateDict returns the tensors of the averaged model, by key.
func (e *EMA[M]) StateDict() (map[string]*tensor.Tensor, error) {
	entries, err := savedEntries(e.average)
	dict := map[string]*tensor.Tensor{}
	for _, entry := range entries {
		dict[entry.Keys[0]] = entry.Tensor.Detach()
	}
	return dict, err
}

// LoadStateDict copies in what StateDict returned. On an error nothing has changed.
func (e *EMA[M]) LoadStateDict(dict map[string]*tensor.Tensor) error {
	parameters, buffers, err := parametersAndBuffers(e.average)
	if err != nil {
		return err
	}
	absent, err := module.NilBuffers(e.average)
	if err != nil {
		return err
	}
	r := newReader(dict)
	var writes, undo []func()
	for _, entry := range slices.Concat(parameters, buffers) {
		switch key := entry.Keys[0]; {
		case entry.Transient:
		case dict[key] == nil && entry.Parameter == nil && e.assign(entry.Keys, nil) == nil: // it is optional
			undo = append(undo, func() { _ = e.assign(entry.Keys, entry.Tensor) })
		default:
			value := r.copyOf(key, entry.Tensor.Shape())
			writes = append(writes, func() { restore(entry.Tensor, value) })
		}
	}
	for _, buffer := range absent {
		if key := buffer.Keys[0]; dict[key] != nil {
			value := r.copyOf(key, dict[key].Shape())
			writes = append(writes, func() { _ = e.assign(buffer.Keys, e.placed(value, parameters)) })
		}
	}
	if err = r.finish("average"); err != nil {
		writes = undo
	} else {
		e.loads = nil
		clear(e.copied)
	}
	for _, write := range writes {
		write()
	}
	return err
}

func restore(average, value *tensor.Tensor) {
	if isQuantized(average) || isQuantized(value) {
		replace(average, value)
	} else {
		inner.Unmarked(average).CopyFrom(value)
	}
}
