package test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/tensorcmp"
)

// tracker is a user's layer that updates its buffers in each way, and reads them before and after.
type tracker struct {
	module.Base
	Assigned, Written *tensor.Tensor            `nn:"buffer"`
	ByName            map[string]*tensor.Tensor `nn:"buffer"`
	asks              bool                      // grad.Replaying, before it updates
}

func newTracker(asks bool) *tracker {
	return module.Register(&tracker{
		Assigned: tensor.Ones(), Written: tensor.Ones(2), ByName: map[string]*tensor.Tensor{"passes": tensor.Zeros()}, asks: asks,
	})
}

func (l *tracker) Forward(x *tensor.Tensor) *tensor.Tensor {
	if !l.asks {
		x = x.Mul(l.Assigned).Add(l.Written)
	}
	if l.Training() && (!l.asks || !grad.Replaying(x)) {
		l.Assigned = l.Assigned.Add(x.Detach().Mean())
		l.Written.At(0).AddScalarInPlace(1)
		l.ByName["passes"] = l.ByName["passes"].AddScalar(1)
	}
	return x.Mul(l.Assigned).Mul(l.Written.Clone()).Tanh()
}

func statefulModel(t *testing.T, layer nnlayers.Layer) *nnlayers.Sequential {
	t.Helper()
	tensor.Seed(1)
	linear := nnlayers.NewLinear(2, 2)
	linear.Weight.Parametrize(nnlayers.NewSpectralNorm(linear.Weight))
	return nnlayers.NewSequential(linear, nnlayers.NewBatchNorm1d(2), nnlayers.NewDropout(0.3), layer)
}

func buffersAndGradients(model module.Module) map[string]*tensor.Tensor {
	all := map[string]*tensor.Tensor{}
	for key, buffer := range module.Buffers(model) {
		all[key] = buffer.Clone()
	}
	for key, p := range module.Parameters(model) {
		if p.Grad() != nil {
			all[key] = p.Grad()
		}
	}
	return all
}

func TestCheckpointUpdatesBuffersOnce(t *testing.T) {
	type wrapper func(func(...*tensor.Tensor) *tensor.Tensor, ...*tensor.Tensor) *tensor.Tensor
	direct := func(fn func(...*tensor.Tensor) *tensor.Tensor, in ...*tensor.Tensor) *tensor.Tensor { return fn(in...) }
	nested := func(fn func(...*tensor.Tensor) *tensor.Tensor, in ...*tensor.Tensor) *tensor.Tensor {
		return grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor { return grad.Checkpoint(fn, in...).Square().Sqrt() }, in...)
	}
	train := func(wrap wrapper, model nnlayers.Layer, passes int) map[string]*tensor.Tensor {
		for range 2 {
			x := tensor.Randn(6, 2).RequireGrad()
			for range passes {
				x = wrap(func(in ...*tensor.Tensor) *tensor.Tensor { return model.Forward(in[0]).AddScalar(2) }, x)
			}
			if err := grad.Backward(x.Square().Sum()); err != nil {
				t.Fatal(err)
			}
		}
		return buffersAndGradients(model)
	}
	for name, wrap := range map[string]wrapper{"plain": grad.Checkpoint, "nested": nested} {
		want := train(direct, statefulModel(t, newTracker(false)), 2)
		if diff := tensorcmp.Diff(want, train(wrap, statefulModel(t, newTracker(false)), 2), tensorcmp.Within(1e-4, 1e-5)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	tensor.Seed(1)
	want := train(direct, newTracker(true), 1)
	tensor.Seed(1)
	if diff := tensorcmp.Diff(want, train(grad.Checkpoint, newTracker(true), 1)); diff != "" {
		t.Errorf("a layer that asks: %s", diff)
	}
}

func TestCheckpointKeepsTheBufferThatItsDerivativeRead(t *testing.T) {
	scratch, x := tensor.Zeros(), tensor.Ones().RequireGrad()
	y := x
	for _, factor := range []float64{2, 3} {
		y = grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].Mul(scratch.Fill(factor)) }, y)
	}
	if err := grad.Backward(y); err != nil || x.Grad().Item() != 6 || scratch.Item() != 3 {
		t.Errorf("the gradient is %v and the buffer %v: %v", x.Grad(), scratch, err)
	}
}

func TestInferActsAsEvalModeAndWithoutDoesNot(t *testing.T) {
	model, x := statefulModel(t, newTracker(false)), tensor.Randn(6, 2)
	before := buffersAndGradients(model)
	got := grad.Infer(model.Forward, x)
	inWorker := grad.Infer(func(x *tensor.Tensor) *tensor.Tensor {
		var worker sync.WaitGroup
		worker.Go(func() {
			for _, layer := range model.Layers[:3] {
				x = layer.Forward(x)
			}
		})
		worker.Wait()
		return model.Layers[3].Forward(x)
	}, x)
	if diff := tensorcmp.Diff(before, buffersAndGradients(model)); diff != "" || !model.Training() {
		t.Errorf("Infer changed the model: %s", diff)
	}
	evaluating := module.Clone(model)
	module.Eval(evaluating)
	if want := evaluating.Forward(x); !got.Equal(want) || !inWorker.Equal(want) {
		t.Errorf("got %v, and in a worker %v; want %v", got, inWorker, want)
	}
	grad.Without(func(...*tensor.Tensor) { _ = model.Forward(x) })
	if passes := buffersAndGradients(model)["3.by_name.passes"].Item(); passes != 1 {
		t.Errorf("the layer counted %v training passes, want 1", passes)
	}
}

func TestBufferRefusesAHistory(t *testing.T) {
	layer, h := newTracker(false), tensor.Ones().RequireGrad().Neg()
	for _, target := range []*tensor.Tensor{layer.Written, layer.Written.At(1), layer.ByName["passes"]} {
		err := tensor.Try(func() { target.AddInPlace(h) })
		if !errors.Is(err, tensor.ErrInPlace) || !strings.Contains(err.Error(), "Detach") {
			t.Errorf("got %v", err)
		}
		target.AddInPlace(h.Detach())
	}
}
