package nnlayers_test

import (
	"errors"
	"path/filepath"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func sameState(t *testing.T, got, want module.Module) {
	t.Helper()
	gots, err := module.Entries(got)
	expect.NoError(t, err)
	wants, err := module.Entries(want)
	expect.NoError(t, err)
	if len(gots) != len(wants) {
		t.Fatalf("got %d tensors, want %d", len(gots), len(wants))
	}
	for i, entry := range gots {
		if entry.Tensor.DType() != wants[i].Tensor.DType() || !entry.Tensor.Equal(wants[i].Tensor) {
			t.Errorf("%s is %v, want %v", entry.Keys[0], entry.Tensor, wants[i].Tensor)
		}
	}
}

func TestLazyLayersBecomeTheSizedOnes(t *testing.T) {
	rows, images, volumes := tensor.Randn(3, 4, 5), tensor.Randn(3, 4, 5, 5), tensor.Randn(3, 4, 2, 2, 2)
	groups, tracked := nn.Groups(2), []nn.Option{nn.Affine(), nn.RunningStats()}
	for _, c := range []struct {
		x     *tensor.Tensor
		lazy  nn.Layer
		sized func() nn.Layer
	}{
		{rows, nn.NewLazyLinear(2), func() nn.Layer { return nn.NewLinear(5, 2) }},
		{rows.At(0), nn.NewLazyConv1d(6, 2, groups), func() nn.Layer { return nn.NewConv1d(4, 6, 2, groups) }},
		{images, nn.NewLazyConv2d(6, 2), func() nn.Layer { return nn.NewConv2d(4, 6, 2) }},
		{volumes, nn.NewLazyConv3d(6, 2), func() nn.Layer { return nn.NewConv3d(4, 6, 2) }},
		{rows, nn.NewLazyConvTranspose1d(6, 2), func() nn.Layer { return nn.NewConvTranspose1d(4, 6, 2) }},
		{images, nn.NewLazyConvTranspose2d(6, 2), func() nn.Layer { return nn.NewConvTranspose2d(4, 6, 2) }},
		{volumes, nn.NewLazyConvTranspose3d(6, 2), func() nn.Layer { return nn.NewConvTranspose3d(4, 6, 2) }},
		{rows, nn.NewLazyBatchNorm1d(), func() nn.Layer { return nn.NewBatchNorm1d(4) }},
		{images, nn.NewLazyBatchNorm2d(), func() nn.Layer { return nn.NewBatchNorm2d(4) }},
		{volumes, nn.NewLazyBatchNorm3d(), func() nn.Layer { return nn.NewBatchNorm3d(4) }},
		{rows, nn.NewLazyInstanceNorm1d(), func() nn.Layer { return nn.NewInstanceNorm1d(4, tracked...) }},
		{images, nn.NewLazyInstanceNorm2d(nn.NoAffine(), nn.NoRunningStats()),
			func() nn.Layer { return nn.NewInstanceNorm2d(4) }},
		{volumes, nn.NewLazyInstanceNorm3d(), func() nn.Layer { return nn.NewInstanceNorm3d(4, tracked...) }},
	} {
		tensor.Seed(1)
		got := c.lazy.Forward(c.x)
		tensor.Seed(1)
		sized := c.sized()
		if want := sized.Forward(c.x); !got.Equal(want) {
			t.Errorf("%T gives %v, want %v", sized, got, want)
		}
		sameState(t, c.lazy, sized)
	}
}

func newLazyNet() *nn.Sequential {
	return nn.NewSequential(nn.NewLazyConv2d(2, 2, nn.NoBias()), nn.NewLazyBatchNorm2d(), nn.NewReLU(),
		nn.NewFlatten(), nn.NewLazyLinear(3))
}

func TestLazyLayersTrainWhateverSizedThem(t *testing.T) {
	x := tensor.Randn(4, 3, 3, 3)
	forward := func(net *nn.Sequential) func(...*tensor.Tensor) error {
		return func(in ...*tensor.Tensor) error { net.Forward(in[0]); return nil }
	}
	for name, first := range map[string]func(net *nn.Sequential){
		"Infer":    func(net *nn.Sequential) { grad.Infer(net.Forward, x) },
		"Scope":    func(net *nn.Sequential) { expect.NoError(t, grad.Scope(forward(net), x)) },
		"Autocast": func(net *nn.Sequential) { expect.NoError(t, grad.Autocast(tensor.BFloat16, forward(net), x)) },
		"Checkpoint": func(net *nn.Sequential) {
			y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor { return net.Forward(in[0]) }, x)
			expect.NoError(t, grad.Backward(y.Sum()))
		},
		"goroutines": func(net *nn.Sequential) {
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() { grad.Infer(net.Forward, x) })
			}
			group.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			net := newLazyNet()
			first(net)
			before, optimizer := module.Clone(net), optim.NewSGD(net, 0.1)
			optimizer.ZeroGrad()
			expect.NoError(t, grad.Backward(net.Forward(x).Square().Sum()))
			expect.NoError(t, optimizer.Step())
			for key, p := range module.Parameters(net) {
				old, err := module.Lookup[*grad.Parameter](before, key)
				expect.NoError(t, err)
				if p.Stored().DType() != tensor.Float32 || p.Stored().Equal(old.Stored()) {
					t.Errorf("%s, a %v, did not train", key, p)
				}
			}
		})
	}
}

func TestLazyLayerKeepsWhatWasDoneToIt(t *testing.T) {
	layer := nn.NewLazyLinear(2)
	expect.NoError(t, layer.Bias.Set(tensor.Ones(2)))
	expect.NoError(t, module.To(layer, tensor.Float64))
	module.Freeze(layer)
	y := layer.Forward(tensor.Zeros(1, 7).To(tensor.Float64))
	if y.Sum().Item() != 2 || layer.Weight.String() != "parameter(float64[2 7] on cpu, frozen)" {
		t.Errorf("got %v from %v", y, layer.Weight)
	}

	layer = nn.NewLazyLinear(2)
	expect.NoError(t, layer.Weight.Set(tensor.Ones(2, 1)))
	expect.Error(t, tensor.Try(func() { layer.Forward(tensor.Ones(7)) }), `"weight" was given values`)
}

func TestLazyModelRefusesWhatNeedsItsTensors(t *testing.T) {
	net, path := newLazyNet(), filepath.Join(t.TempDir(), "net.safetensors")
	expect.NoError(t, state.Save(path, nn.NewLinear(1, 1)))
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	expect.Error(t, tensor.Try(func() { net.Forward(tensor.Ones(3, 3)) }), "needs an input [batch, channels")
	for name, use := range map[string]func(){
		"an optimizer": func() { optim.NewAdam(net, 0.1) },
		"Clone":        func() { module.Clone(net) },
		"Save":         func() { must(state.Save(path, net)) },
		"Load":         func() { must(state.Load(path, net)) },
		"Parameters":   func() { module.Parameters(net)(func(string, *grad.Parameter) bool { return true }) },
		"Quantize":     func() { _, err := module.Quantize(net, tensor.Int8Rows); must(err) },
		"Parametrize":  func() { must(module.Parametrize(net, "4.weight", nn.NewWeightDrop(0.5))) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, module.ErrLazy) {
					t.Errorf("got %v", err)
				}
			}()
			use()
		})
	}
}

// The copy would get the tensors, and keep a stale count of channels.
func TestLazyLayerRefusesToBeHeldByValue(t *testing.T) {
	net := struct{ Norm nn.BatchNorm }{Norm: *nn.NewLazyBatchNorm1d()}
	err := tensor.Try(func() { net.Norm.Forward(tensor.Ones(2, 3)) })
	expect.Error(t, err, "a copy of a lazy layer")
}

// gained is a layer of a user's own. Tensors of one element would broadcast without complaint.
type gained struct {
	module.Base
	Gain  *grad.Parameter
	Shift *grad.Parameter `nn:"param,optional"`
	Ramp  *tensor.Tensor  `nn:"buffer,transient"`
}

func (g *gained) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = g.Received(x)
	return x.Mul(g.Gain.ValueFor(x)).Add(g.Ramp)
}

func TestLazySizesEveryTensorOrSaysWhyNot(t *testing.T) {
	build := func(gain, ramp func(shape ...int) *tensor.Tensor, in int) *gained {
		return module.Register(&gained{Gain: grad.NewParameter(gain(in)), Ramp: ramp(in)})
	}
	blank, x := tensor.Factory{}.Uninitialized, tensor.Ones(3)
	sized := func(x *tensor.Tensor) *gained { return build(tensor.Ones, tensor.Ones, x.Size(-1)) }
	shifted := func(x *tensor.Tensor) *gained {
		g := sized(x)
		g.Shift = grad.NewParameter(x.ZerosLike())
		return g
	}
	if y := module.Lazy(build(blank, blank, 1), sized).Forward(x); !y.Equal(x.AddScalar(1)) {
		t.Errorf("got %v", y)
	}
	for want, layer := range map[string]*gained{
		`"gain" was given values`:          module.Lazy(build(tensor.Ones, blank, 1), sized),
		`"ramp" was given values`:          module.Lazy(build(blank, tensor.Ones, 1), sized),
		`it needs ["gain" "ramp" "shift"]`: module.Lazy(build(blank, blank, 1), shifted),
	} {
		expect.Error(t, tensor.Try(func() { layer.Forward(x) }), want)
	}
}

// Sizing draws weights in the first run of a checkpoint, and not in the second.
func TestSizingInACheckpointLeavesItsDropoutAlone(t *testing.T) {
	layer, x := nn.NewLazyLinear(64, nn.NoBias()), tensor.Ones(1, 1)
	y := grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		return layer.Forward(in[0]).Dropout(0.5, nil)
	}, x)
	expect.NoError(t, grad.Backward(y.Sum()))
	if !layer.Weight.Grad().T().EqScalar(0).Equal(y.EqScalar(0)) {
		t.Errorf("the result %v has the gradient %v", y, layer.Weight.Grad().T())
	}
}
