package nnlayers_test

import (
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

var halfTypes = []tensor.DType{tensor.Float16, tensor.BFloat16}

// everyAdapted uses a weight in each way that a layer does.
type everyAdapted struct {
	module.Base
	Embedding *nn.Embedding
	Conv      *nn.Conv1d
	Attention *nn.MultiheadAttention
}

func newEveryAdapted(t *testing.T, dtype tensor.DType) *everyAdapted {
	tensor.Seed(1)
	m := module.Register(&everyAdapted{
		Embedding: nn.NewEmbedding(5, 4), Conv: nn.NewConv1d(3, 3, 1),
		Attention: nn.NewMultiheadAttention(4, 2),
	})
	expect.NoError(t, module.To(m, dtype))
	expect.NoError(t, nn.AddLoRA(m, 3, []string{"weight", "in_proj_weight"}, nn.Alpha(1)))
	disturbTrainable(t, m)
	return m
}

func (m *everyAdapted) Forward(ids *tensor.Tensor) *tensor.Tensor {
	x := m.Conv.Forward(m.Embedding.Forward(ids))
	return m.Attention.Forward(m.Attention.Forward(x, x, x, nn.Attend{}), x, x, nn.Attend{})
}

func TestAdaptersAreFloat32OnA16BitBase(t *testing.T) {
	ids := tensor.FromSlice([]int64{0, 3, 4})
	want := newEveryAdapted(t, tensor.Float32).Forward(ids)
	for _, dtype := range halfTypes {
		m := newEveryAdapted(t, dtype)
		wantDType := func(what string, got *tensor.Tensor, dtype tensor.DType) {
			if got.DType() != dtype || !got.AllClose(want, 0.05, 0.05) {
				t.Errorf("%s gives %v, want %v in %v", what, got, want, dtype)
			}
		}
		learn := func(y *tensor.Tensor) {
			module.ZeroGrad(m)
			expect.NoError(t, grad.Backward(y.Sum()))
			for key, p := range module.Parameters(m) {
				if strings.Contains(key, "lora") && p.Grad().DType() != tensor.Float32 {
					t.Errorf("on %v, %s is %v", dtype, key, p)
				}
			}
		}
		y := m.Forward(ids)
		wantDType("the model", y, dtype)
		learn(y)
		for _, mixed := range halfTypes {
			expect.NoError(t, grad.Autocast(mixed, func(in ...*tensor.Tensor) error {
				y = m.Forward(in[0])
				return nil
			}, ids))
			wantDType("autocast", y, mixed)
			learn(y)
		}
		expect.NoError(t, module.Merge(m, ""))
		wantDType("the merged model", m.Forward(ids), dtype)
	}
}

func TestSmallStepsMoveAnAdapterOnA16BitBase(t *testing.T) {
	m := newEveryAdapted(t, tensor.BFloat16)
	a := m.Attention.OutProj.Weight.Parametrizations()[0].(*nn.LoRA).A.Stored()
	before, o := a.Detach().Clone(), optim.NewAdam(m, 5e-5)
	expect.NoError(t, grad.Backward(m.Forward(tensor.FromSlice([]int64{0, 3, 4})).Sum()))
	expect.NoError(t, o.Step())
	if stuck := a.Eq(before).Sum().Item(); stuck > 0 {
		t.Errorf("%v elements of A have not moved", stuck)
	}
}

func TestWeightNormOfAShortFloat16Weight(t *testing.T) {
	p := grad.NewParameter(tensor.Factory{DType: tensor.Float16}.Full(1e-5, 1, 4))
	norm := nn.NewWeightNorm(p)
	expect.NoError(t, nn.Constant(2).Apply(norm.G)) // 1e5 times the length
	wantClose(t, "the weight", norm.Apply(p.Stored()).To(tensor.Float32), tensor.Ones(1, 4))
}
