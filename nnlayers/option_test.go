package nnlayers_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func TestMisuseIsRefusedWithItsCause(t *testing.T) {
	zero := nn.Constant(0)
	for message, misuse := range map[string]func(){
		"NewLinear: the option Stride does not apply; it takes NoBias": func() {
			nn.NewLinear(2, 2, nn.Stride(2))
		},
		"the option Uninitialized does not apply": func() {
			nn.NewMaxPool2d(2, nn.Uninitialized())
		},
		"the option FinalNorm does not apply": func() {
			nn.NewTransformerEncoderLayer(4, 2, nn.FinalNorm())
		},
		"the option Kernel does not apply": func() {
			nn.NewConv1d(1, 1, 3, nn.Kernel(3, 2))
		},
		"BiasInit does not apply with NoBias": func() {
			nn.NewLinear(2, 2, nn.NoBias(), nn.BiasInit(zero))
		},
		"WeightInit does not apply with NoAffine": func() {
			nn.NewLayerNorm(2, nn.NoAffine(), nn.WeightInit(zero))
		},
		"Padding does not apply with SamePadding": func() {
			nn.NewConv2d(1, 1, 3, nn.SamePadding(), nn.Padding(1))
		},
		"Momentum does not apply with NoRunningStats": func() {
			nn.NewBatchNorm1d(2, nn.Momentum(1), nn.NoRunningStats())
		},
		"SamePadding needs a stride of 1": func() {
			nn.NewConv2d(1, 1, 3, nn.SamePadding(), nn.Stride(2))
		},
		"the zero Option": func() {
			nn.NewLinear(2, 2, nn.Option{})
		},
		"the sizes [0 2] must be positive": func() {
			nn.NewLinear(0, 2)
		},
		"1.5 is not between 0 and 1": func() {
			nn.NewDropout(1.5)
		},
		"the padding index 3 is not among 3 rows": func() {
			nn.NewEmbedding(3, 2, nn.PaddingIndex(3))
		},
		"do not both split into 2 groups": func() {
			nn.NewConv2d(3, 4, 1, nn.Groups(2))
		},
		"one for each of 1 spatial dimensions": func() {
			nn.NewConv1d(1, 1, 3, nn.Stride(1, 2))
		},
		"is not the height of Kernel": func() {
			nn.NewConv2d(1, 1, 5, nn.Kernel(3, 2))
		},
		"does not split into 3 heads": func() {
			nn.NewTransformer(8, 3, 1, 1)
		},
		"whose rank is one of [4]": func() {
			nn.NewBatchNorm2d(3).Forward(tensor.Ones(3, 3, 3))
		},
		"BatchNorm(float32[2 4] on cpu): needs an input [batch, 3": func() {
			nn.NewBatchNorm1d(3, nn.NoAffine(), nn.NoRunningStats()).Forward(tensor.Ones(2, 4))
		},
		"PReLU(float32[2 1] on cpu): needs an input [batch, 3": func() {
			nn.NewPReLU(3).Forward(tensor.Ones(2, 1))
		},
		"the shape [2] has no fan": func() {
			nn.NewLinear(2, 2, nn.BiasInit(nn.XavierNormal(1)))
		},
		"must return float32[3 2]": func() {
			nn.NewLinear(2, 3, nn.WeightInit(func(f tensor.Factory, _ ...int) *tensor.Tensor {
				return f.Ones(2, 3)
			}))
		},
	} {
		expect.Refused(t, message, misuse)
	}
}

type assortment struct {
	module.Base
	Layers []module.Module
}

func everyKindOfState(storage ...nn.Option) *assortment {
	with := func(more ...nn.Option) []nn.Option { return append(more, storage...) }
	return module.Register(&assortment{Layers: []module.Module{
		nn.NewLinear(4, 4, storage...),
		nn.NewEmbedding(3, 4, with(nn.PaddingIndex(0), nn.EmbeddingDropout(0.5))...),
		nn.NewConv1d(2, 2, 3, storage...), nn.NewConv2d(2, 2, 3, storage...),
		nn.NewConvTranspose2d(2, 2, 3, storage...),
		nn.NewConv3d(2, 2, 2, storage...), nn.NewConvTranspose3d(2, 2, 2, storage...),
		nn.NewInstanceNorm1d(2, with(nn.Affine(), nn.RunningStats())...),
		nn.NewEmbeddingBag(3, 4, with(nn.PaddingIndex(0))...), nn.NewBilinear(2, 3, 2, storage...),
		nn.NewLSTMCell(2, 2, storage...), nn.NewLSTM(2, 3, with(nn.Projection(2))...),
		nn.NewAlphaDropout(0.5, storage...),
		nn.NewBatchNorm1d(4, storage...), nn.NewLayerNorm(4, storage...),
		nn.NewRMSNorm(4, storage...),
		nn.NewGroupNorm(2, 4, storage...), nn.NewPReLU(1, storage...),
		nn.NewVariationalWeightDrop(0.5, storage...),
		nn.NewDropout(0.5, storage...), nn.NewChannelDropout(0.5, storage...),
		nn.NewLockedDropout(0.5, storage...),
		nn.NewLSTM(2, 2, with(nn.Layers(2), nn.WithDropout(0.5))...),
		nn.NewQRNN(2, 2, 1, storage...),
		nn.NewMultiheadAttention(4, 2, with(nn.KeyValueWidths(3, 5))...),
		nn.NewTransformer(4, 2, 1, 1, with(nn.FeedForward(4))...),
	}})
}

func TestWithFactoryReachesAllStateAndSparesTheDefaultGenerator(t *testing.T) {
	next := tensor.DefaultGenerator().Clone().Uint64()
	entries, err := module.Entries(everyKindOfState(nn.WithFactory(tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(1)})))
	expect.NoError(t, err)
	for _, entry := range entries {
		if dtype := entry.Tensor.DType(); dtype.IsFloat() && dtype != tensor.Float64 {
			t.Errorf("%s is %v", entry.Keys[0], dtype)
		}
	}
	if tensor.DefaultGenerator().Uint64() != next {
		t.Error("the default generator was drawn from")
	}
}

func TestUninitializedStateIsUnusableUntilLoaded(t *testing.T) {
	blank, path := everyKindOfState(nn.Uninitialized()), filepath.Join(t.TempDir(), "m.safetensors")
	entries, err := module.Entries(blank)
	expect.NoError(t, err)
	for _, entry := range entries {
		err := tensor.Try(func() { entry.Tensor.Sum() })
		if !errors.Is(err, tensor.ErrUninitialized) && !strings.HasSuffix(entry.Keys[0],
			"num_batches_tracked") {
			t.Errorf("reading %s: %v", entry.Keys[0], err)
		}
	}
	if err := state.Save(path, blank); !errors.Is(err, tensor.ErrUninitialized) {
		t.Errorf("saving: %v", err)
	}

	want, err := state.Snapshot(everyKindOfState())
	expect.NoError(t, err)
	expect.NoError(t, state.Write(path, want))
	expect.NoError(t, state.Load(path, blank))
	for _, entry := range entries {
		wantClose(t, entry.Keys[0], entry.Tensor, want[entry.Keys[0]])
	}
	linear := blank.Layers[0].(*nn.Linear)
	expect.NoError(t, grad.Backward(linear.Forward(tensor.Ones(4)).Sum()))
	wantClose(t, "gradient after the load", linear.Weight.Grad(), tensor.Ones(4, 4))
}

func TestWeightThatALenientLoadMissedCannotTrain(t *testing.T) {
	layer := nn.NewLinear(2, 2, nn.Uninitialized())
	expect.NoError(t,
		state.LoadDict(state.Dict{"weight": tensor.Eye(2)}, layer,
			state.Lenient(new(state.Report))))
	expect.Refused(t, "built uninitialized", func() { layer.Forward(tensor.Ones(2)) })
	expect.NoError(t, nn.Constant(3).Apply(layer.Bias))
	wantClose(t, "output", layer.Forward(tensor.Ones(2)), tensor.Full(4, 2))
}

func TestUninitializedModelIsFreeToBuildAndToConvert(t *testing.T) {
	var layer *nn.Linear
	if bytes := allocated(func() {
		layer = nn.NewLinear(20000, 20000, nn.Uninitialized())
		expect.NoError(t, module.To(layer, tensor.BFloat16))
		layer = module.Clone(layer)
	}); bytes > 1<<20 {
		t.Errorf("took %d bytes", bytes)
	}
	if dtype := layer.Weight.Stored().DType(); dtype != tensor.BFloat16 {
		t.Errorf("the weight is %v", dtype)
	}
	expect.Refused(t, "built uninitialized", func() { layer.Bias.Value().Sum() })
}
