package test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// The mistakes here provoke the messages of docs/troubleshooting.md.

func smallLinear() *nnlayers.Linear { return nnlayers.NewLinear(2, 3) }

// panicking adapts an op that is expected to panic.
func panicking[T any](op func() T) func() error {
	return func() error { op(); return nil }
}

// holding is a module with one field of any type.
type holding[T any] struct {
	module.Base
	Field T
}

func faultOf[T any](field T) func() error {
	return func() error { return module.Validate(&holding[T]{Field: field}) }
}

// tagged returns a pointer to a struct of zero-valued fields, built at run time so that strutvet lets its faults pass.
func tagged(fields ...reflect.StructField) any {
	return reflect.New(reflect.StructOf(fields)).Interface()
}

func modelMistakes() []func() error {
	tensorType, layers := reflect.TypeFor[*tensor.Tensor](), reflect.TypeFor[[]nnlayers.Layer]()
	ring := &holding[module.Module]{}
	ring.Field = ring
	stepAfter := func(change func(*nnlayers.Linear)) func() error {
		return func() error {
			model := nnlayers.NewLinear(2, 3, nnlayers.NoBias())
			optimizer := optim.NewSGD(model, 0.1)
			change(model)
			return optimizer.Step()
		}
	}
	return []func() error{
		faultOf[*nnlayers.Linear](nil),
		faultOf(tagged(reflect.StructField{Name: "W", Type: tensorType, Tag: `nn:"bufer"`})),
		faultOf(tagged(reflect.StructField{Name: "W", Type: tensorType, Tag: `nn:"param"`})),
		faultOf(tagged(reflect.StructField{Name: "A", Type: layers}, reflect.StructField{Name: "B", Type: layers, Tag: `nn:",name=a"`})),
		faultOf(ring),
		faultOf(make(chan *nnlayers.Linear)),
		faultOf(map[string]nnlayers.Identity{"a": {}}),
		func() error { return module.Set(smallLinear(), "Weight", nil) },

		func() error { return smallLinear().Weight.Set(smallLinear().Weight.Value().Neg()) },
		panicking(func() *grad.Parameter { return grad.NewParameter(smallLinear().Weight.Value()) }),
		func() error { return module.Set(smallLinear(), "weight", tensor.Ones(3, 2)) },
		panicking(func() *tensor.Tensor {
			return nnlayers.NewLinear(2, 3, nnlayers.Uninitialized()).Forward(tensor.Ones(2))
		}),

		stepAfter(func(l *nnlayers.Linear) { l.Weight = smallLinear().Weight }),
		stepAfter(func(l *nnlayers.Linear) { l.Bias = smallLinear().Bias }),
		panicking(func() *optim.Optimizer { return optim.NewAdam(smallLinear(), 0.1, optim.Momentum(0.9)) }),
		panicking(func() *optim.Optimizer { return optim.NewAdam(smallLinear(), 0.1, optim.Group(optim.Under("Weight"))) }),
	}
}

func gradientMistakes() []func() error {
	x := tensor.Ones(4, 2)
	output := func() *tensor.Tensor { return smallLinear().Forward(x).Tanh() }
	return []func() error{
		func() error { return grad.Backward(output()) },
		func() error { return grad.Backward(grad.Infer(smallLinear().Forward, x).Sum()) },
		func() error {
			_, err := grad.Of([]*tensor.Tensor{output().Sum()}, []*tensor.Tensor{x})
			return err
		},
		func() error {
			loss := output().Sum()
			return errors.Join(grad.Backward(loss), grad.Backward(loss))
		},
		panicking(smallLinear().Weight.Grad().Shape),
		panicking(output().Grad),
		func() error {
			return grad.DetectNaN(func(in ...*tensor.Tensor) error { _ = in[0].Neg().Log(); return nil }, x)
		},
		func() error { return grad.Check(func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].Exp() }, x) },

		panicking(smallLinear().Weight.Value().Zero),
		panicking(x.Clone().RequireGrad().Zero),
		panicking(tensor.Ones(1).Expand(3).ExpInPlace),
		func() error { return grad.Backward(output().MulScalarInPlace(2).Sum()) },

		func() error {
			var inner *tensor.Tensor
			err := grad.Scope(func(in ...*tensor.Tensor) error { inner = in[0].Exp(); return nil }, x)
			_ = inner.Sum()
			return err
		},
	}
}

func shapeMistakes() (mistakes []func() error) {
	x, conv := tensor.Ones(4, 2), nnlayers.NewConv2d(3, 4, 3)
	for _, op := range []func() *tensor.Tensor{
		func() *tensor.Tensor { return smallLinear().Forward(tensor.FromSlice([]float64{1, 2})) },
		func() *tensor.Tensor { return smallLinear().Forward(tensor.Ones(4, 5)) },
		func() *tensor.Tensor { return x.Add(tensor.Ones(4)) },
		func() *tensor.Tensor { return x.T().View(-1) },
		func() *tensor.Tensor { return tensor.Ones(4, 1).MSELoss(tensor.Ones(4)) },
		func() *tensor.Tensor { return x.CrossEntropy(tensor.Zeros(4)) },
		func() *tensor.Tensor { return tensor.Ones(2, 5, 7).CrossEntropy(tensor.RandInt(7, 2, 5)) },
		func() *tensor.Tensor { return x.CrossEntropy(tensor.FromSlice([]int{0, 1, 2, 1})) },

		func() *tensor.Tensor { return conv.Forward(tensor.Ones(1, 8, 8, 3)) },
		func() *tensor.Tensor { return conv.Forward(tensor.Ones(1, 3, 2, 2)) },
		func() *tensor.Tensor { return nnlayers.NewBatchNorm1d(2).Forward(tensor.Ones(1, 2)) },
	} {
		mistakes = append(mistakes, panicking(op))
	}
	return mistakes
}

func fileMistakes(folder string) []func() error {
	path := filepath.Join(folder, "model.safetensors")
	loading := func(saved module.Module, options ...state.SaveOption) func() error {
		return func() error { return errors.Join(state.Save(path, saved, options...), state.Load(path, smallLinear())) }
	}
	opening := func(content string) func() error {
		return func() error {
			_, err := state.OpenReader(strings.NewReader(content), int64(len(content)))
			return err
		}
	}
	return []func() error{
		loading(smallLinear(), state.AddPrefix("module")),
		loading(smallLinear(), state.Rename(strings.NewReplacer("bias", "shift").Replace)),
		loading(nnlayers.NewLinear(3, 2)),
		loading(smallLinear(), state.FloatsAs(tensor.BFloat16)),
		func() error { return state.Save(filepath.Join(folder, "a.model"), smallLinear()) },
		func() error { return state.Checkpoint{Model: smallLinear()}.Restore(path) },
		opening("version https://git-lfs.github.com/spec/v1\n"),
		opening("<!DOCTYPE html>"),
		func() error {
			whole, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return opening(string(whole[:len(whole)-4]))()
		},
	}
}

func pretrainedMistakes(t *testing.T) []func() error {
	hub, folder := httptest.NewServer(http.NotFoundHandler()), t.TempDir()
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_TOKEN", "made-up")
	loading := func(name, offline string) func() error {
		return func() error {
			t.Setenv("HF_HUB_OFFLINE", offline)
			_, err := pretrained.Load[module.Module](t.Context(), name)
			return err
		}
	}
	return []func() error{
		loading("no/model", "0"),
		loading("no/model", "1"),
		func() error {
			return errors.Join(os.WriteFile(filepath.Join(folder, "config.json"), []byte(`{"model_type": "unheard_of"}`), 0o666), loading(folder, "1")())
		},
	}
}

// The variable is read as a program starts, so these start the test binary again, with no tests to run.
func simdMistakes() []func() error {
	starting := func(path string) func() error {
		return func() error {
			command := exec.Command(os.Args[0], "-test.run=^$")
			command.Env = append(os.Environ(), "STRUT_SIMD="+path)
			if out, err := command.CombinedOutput(); err != nil {
				return errors.New(string(out))
			}
			return nil
		}
	}
	foreign := "neon"
	if runtime.GOARCH == "arm64" {
		foreign = "avx2"
	}
	return []func() error{starting("sse"), starting(foreign)}
}
