package nnlayers_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A kind is a layer of one type, with arguments for its Forward. Those left out are zero.
type kind struct {
	layer module.Module
	given []any
}

func everyKind() []kind {
	tensor.Seed(1)
	of := func(layer module.Module, given ...any) kind { return kind{layer, given} }
	x, images, volumes := tensor.Randn(3, 2, 4), tensor.Randn(3, 2, 4, 4), tensor.Randn(3, 2, 2, 3, 3)
	ids, small := tensor.RandInt(5, 3, 2), nn.FeedForward(4)
	pooled, indices := x.MaxPoolWithIndices([]int{2}, tensor.MaxPoolOptions{})
	return []kind{
		of(nn.NewLinear(4, 2), x), of(nn.NewBilinear(4, 4, 2), x, x),
		of(nn.NewEmbedding(5, 2), ids), of(nn.NewEmbeddingBag(5, 2), ids),
		of(nn.NewConv1d(2, 2, 2), x), of(nn.NewConv3d(2, 2, 2), volumes),
		of(nn.NewConv2d(2, 2, 3, nn.Padding(1), nn.PaddingMode(tensor.PadReflect)), images),
		of(nn.NewConvTranspose1d(2, 2, 2), x), of(nn.NewConvTranspose2d(2, 2, 2), images),
		of(nn.NewConvTranspose3d(2, 2, 2), volumes), of(nn.NewMaxUnpool1d(2), pooled, indices),
		of(nn.NewBatchNorm3d(2), volumes), of(nn.NewGroupNorm(1, 2), x),
		of(nn.NewInstanceNorm2d(2, nn.Affine(), nn.RunningStats()), images),
		of(nn.NewLayerNorm(4), x), of(nn.NewRMSNorm(4), x),
		of(nn.NewDropout(0.5), x), of(nn.NewChannelDropout(0.5), x), of(nn.NewLockedDropout(0.5), x),
		of(nn.NewAlphaDropout(0.5), x), of(nn.NewPReLU(1), x), of(nn.NewAvgPool3d(2), volumes),
		of(nn.NewIdentity(), x), of(nn.NewFlatten(), x), of(nn.NewUnflatten(2, 2, 2), x),
		of(nn.NewSequential(nn.NewTanh()), x), of(nn.NewRotaryEmbedding(4, 100), x),
		of(nn.NewLSTM(4, 3, nn.Projection(2)), x), of(nn.NewGRU(4, 2), x.At(0)), of(nn.NewQRNN(4, 2, 1), x),
		of(nn.NewLSTMCell(4, 2), x.At(0)), of(nn.NewGRUCell(4, 2), x.At(0)), of(nn.NewRNNCell(4, 2), x.At(0)),
		of(nn.NewMultiheadAttention(4, 2), x, x, x),
		of(nn.NewTransformerEncoderLayer(4, 2, small), x), of(nn.NewTransformerEncoder(4, 2, 1, small), x),
		of(nn.NewTransformerDecoderLayer(4, 2, small), x, x), of(nn.NewTransformerDecoder(4, 2, 1, small), x, x),
		of(nn.NewTransformer(4, 2, 1, 1, small), x, x),
		of(nn.NewSoftMarginLoss(), x, x.Sign()), of(nn.NewTripletMarginLoss(5), x, x.Neg(), x.Abs()),
		of(nn.NewCTCLoss(), x.LogSoftmax(2), tensor.FromSlice([]int{1, 2, 3}), []int{3, 2}, []int{2, 1}),
	}
}

func (k kind) input() *tensor.Tensor { return k.given[0].(*tensor.Tensor) }

// forward returns the first result of Forward, with x as its first argument.
func (k kind) forward(x *tensor.Tensor) *tensor.Tensor {
	method := reflect.ValueOf(k.layer).MethodByName("Forward")
	arguments := []reflect.Value{reflect.ValueOf(x)}
	for i := 1; i < method.Type().NumIn(); i++ {
		if i < len(k.given) {
			arguments = append(arguments, reflect.ValueOf(k.given[i]))
		} else if !method.Type().IsVariadic() {
			arguments = append(arguments, reflect.Zero(method.Type().In(i)))
		}
	}
	result := method.Call(arguments)[0].Interface()
	if s, ok := result.(nn.State); ok {
		return s.H
	}
	return result.(*tensor.Tensor)
}

// eachKind also hands test a twin, with the same weights and random streams.
func eachKind(t *testing.T, test func(t *testing.T, k, twin kind)) {
	twins := everyKind()
	for i, k := range everyKind() {
		t.Run(reflect.TypeOf(k.layer).Elem().Name(), func(t *testing.T) { test(t, k, twins[i]) })
	}
}

func TestEveryTypeWithAForwardIsAKind(t *testing.T) {
	listed := map[string]bool{"stack": true} // as LSTM and GRU
	for _, k := range everyKind() {
		listed[reflect.TypeOf(k.layer).Elem().Name()] = true
	}
	paths, err := filepath.Glob("*.go")
	expect.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		expect.NoError(t, err)
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Name.Name != "Forward" || file.Name.Name != "nnlayers" {
				continue
			}
			if name := fmt.Sprint(f.Recv.List[0].Type.(*ast.StarExpr).X); !listed[name] {
				t.Errorf("everyKind lacks a %s", name)
			}
		}
	}
}

func TestEveryKindLetsItsInputAndOutputBeChanged(t *testing.T) {
	eachKind(t, func(t *testing.T, k, twin kind) {
		other := k.input().Flip(0)
		want := twin.forward(other).AddScalar(1)
		stopInput, err := module.ChangeInput(k.layer, "", func(*tensor.Tensor) *tensor.Tensor { return other })
		expect.NoError(t, err)
		stopOutput, err := module.ChangeOutput(k.layer, "", func(y *tensor.Tensor) *tensor.Tensor {
			return y.AddScalar(1)
		})
		expect.NoError(t, err)
		wantClose(t, "the output", k.forward(k.input()), want)
		expect.NoError(t, stopInput())
		expect.NoError(t, stopOutput())
	})
}

func TestEveryKindActsInInferAsInEvalMode(t *testing.T) {
	eachKind(t, func(t *testing.T, k, _ kind) {
		k.forward(k.input()) // moves any running statistics
		evaluated := kind{module.Clone(k.layer), k.given}
		module.Eval(evaluated.layer)
		wantClose(t, "the output", grad.Infer(k.forward, k.input()), evaluated.forward(k.input()))
		wantSameState(t, k.layer, evaluated.layer)
	})
}

func TestEveryKindTrainsAlikeInACheckpoint(t *testing.T) {
	eachKind(t, func(t *testing.T, k, plain kind) {
		x := k.input().Clone()
		if x.DType().IsFloat() {
			x.RequireGrad()
		}
		forward := func(in ...*tensor.Tensor) *tensor.Tensor { return k.forward(in[0]) }
		expect.NoError(t, grad.Backward(plain.forward(x).Square().Sum()))
		expect.NoError(t, grad.Backward(grad.Checkpoint(forward, x).Square().Sum()))
		for key, p := range module.Parameters(k.layer) {
			twin, err := module.Lookup[*grad.Parameter](plain.layer, key)
			expect.NoError(t, err)
			wantClose(t, key, p.Grad(), twin.Grad())
		}
		wantSameState(t, k.layer, plain.layer)
	})
}

func TestEveryKindRunsUnderMixedPrecision(t *testing.T) {
	eachKind(t, func(t *testing.T, k, _ kind) {
		module.Eval(k.layer)
		x := k.input().Clone()
		if x.DType().IsFloat() {
			x.RequireGrad()
		}
		want := k.forward(x)
		expect.NoError(t, grad.Autocast(tensor.Float16, func(in ...*tensor.Tensor) error {
			got := k.forward(in[0]).To(tensor.Float32)
			if !got.AllClose(want, 0.01, 0.02) {
				t.Errorf("got %v, want %v", got, want)
			}
			return grad.Backward(got.Sum())
		}, x))
	})
}

func wantSameState(t *testing.T, got, want module.Module) {
	t.Helper()
	ours, err := state.Snapshot(got)
	expect.NoError(t, err)
	theirs, err := state.Snapshot(want)
	expect.NoError(t, err)
	for key := range theirs {
		wantClose(t, key, ours[key], theirs[key])
	}
}

func TestAlphaDropoutKeepsTheMeanAndTheVariance(t *testing.T) {
	tensor.Seed(1)
	y := nn.NewAlphaDropout(0.3).Forward(tensor.Randn(20000))
	if !tensor.Stack(0, y.Mean(), y.Var()).AllClose(tensor.FromSlice([]float32{0, 1}), 0, 0.04) {
		t.Errorf("the mean is %v and the variance %v", y.Mean(), y.Var())
	}
}
