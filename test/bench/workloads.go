package main

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/awdlstm"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/tensor"
)

type step = func() error

type workload struct {
	name string
	peer peer
	// prepare builds the model and inputs on f's device, and returns what is timed.
	prepare func(f tensor.Factory) (step, error)
	work    work
}

// A suite is some workloads that have a geometric mean.
type suite struct {
	name      string
	workloads []workload
}

var suites = []suite{
	{"float32", []workload{
		besidePyTorch("awd-lstm-train", awdLSTMTrain, work{operations: 203e9}),
		besidePyTorch("gpt-train", gptTrain(tensor.Float32), work{operations: 138e9}),
		besidePyTorch("resnet18-train", resnet18Train, work{operations: 85e9}),
		besidePyTorch("mlp-train", mlpTrain, work{operations: 0.41e9}),
		besidePyTorch("resnet18-infer", resnet18Infer, work{operations: 3.6e9}),
		besidePyTorch("gpt2-decode", gpt2Decode, work{bytes: 16.3e9}),
		besidePyTorch("encoder-infer", encoderInfer, work{operations: 22.3e9}),
		besidePyTorch("tiny-ops", tinyOps, work{operations: 3 * 900 * 16}),
		besidePyTorch("matmul", matmul, work{operations: 2.15e9}),
	}},
	{"serving", append(servingWorkloads,
		besidePyTorch("gpt-train-bf16", gptTrain(tensor.BFloat16),
			work{operations: 138e9, arithmetic: bfloat16s}),
	)},
}

// besidePyTorch returns a workload of bench.py.
func besidePyTorch(name string, prepare func(tensor.Factory) step, w work) workload {
	return workload{name, pyTorch, func(f tensor.Factory) (s step, err error) {
		err = tensor.Try(func() { s = prepare(f) })
		return s, err
	}, w}
}

func moved[M module.Module](model M, f tensor.Factory) M {
	if err := module.ToDevice(model, f.Device); err != nil {
		panic(err)
	}
	return model
}

func awdLSTMTrain(f tensor.Factory) step {
	model, window := moved(awdlstm.New(awdlstm.LSTMConfig(10000)), f), f.RandInt(10000, 71, 20)
	optimizer := optim.NewSGD(model, 1, optim.WeightDecay(1.2e-6))
	return func() error {
		optimizer.ZeroGrad()
		return grad.Scope(func(in ...*tensor.Tensor) error {
			result := model.Forward(in[0].Slice(0, 0, -1), nil)
			loss := result.Logits.Flatten(0, 1).CrossEntropy(in[0].Slice(0, 1, tensor.End).View(-1))
			if err := grad.Backward(loss.Add(result.Penalty)); err != nil {
				return err
			}
			_ = optim.ClipGradNorm(model, 0.25)
			return optimizer.Step()
		}, window)
	}
}

func trainingStep(
	optimizer *optim.Optimizer, x *tensor.Tensor, lossOf func(x *tensor.Tensor) (*tensor.Tensor, error),
) step {
	return func() error {
		optimizer.ZeroGrad()
		return grad.Scope(func(in ...*tensor.Tensor) error {
			loss, err := lossOf(in[0])
			if err != nil {
				return err
			}
			if err := grad.Backward(loss); err != nil {
				return err
			}
			return optimizer.Step()
		}, x)
	}
}

func classifierStep(model nnlayers.Layer, optimizer *optim.Optimizer, x, y *tensor.Tensor) step {
	return trainingStep(optimizer, x, func(x *tensor.Tensor) (*tensor.Tensor, error) {
		return model.Forward(x).Flatten(0, -2).CrossEntropy(y), nil
	})
}

// gptTrain computes the loss in a precision, and keeps the weights in float32.
func gptTrain(precision tensor.DType) func(tensor.Factory) step {
	return func(f tensor.Factory) step {
		model := moved(gpt2.New(gpt2.Config{Vocab: 65, Context: 256, Width: 384, Heads: 6, Layers: 6}), f)
		optimizer, x, y := optim.NewAdamW(model, 1e-3), f.RandInt(65, 8, 256), f.RandInt(65, 8*256)
		if precision == tensor.Float32 {
			return classifierStep(model, optimizer, x, y)
		}
		return trainingStep(optimizer, x, func(x *tensor.Tensor) (loss *tensor.Tensor, err error) {
			err = grad.Autocast(precision, func(in ...*tensor.Tensor) error {
				loss = model.Forward(in[0]).Flatten(0, -2).CrossEntropy(y)
				return nil
			}, x)
			return loss, err
		})
	}
}

// images are channels-last, as the peer's are.
func images(f tensor.Factory, batch int) *tensor.Tensor {
	return f.Randn(batch, 224, 224, 3).Permute(0, 3, 1, 2)
}

func resnet18Train(f tensor.Factory) step {
	model := moved(resnet.New(resnet.Depth18(1000)), f)
	return classifierStep(model, optim.NewSGD(model, 0.01, optim.Momentum(0.9)), images(f, 8), f.RandInt(1000, 8))
}

func mlpTrain(f tensor.Factory) step {
	model := moved(nnlayers.NewSequential(
		nnlayers.NewLinear(784, 512), nnlayers.NewReLU(), nnlayers.NewLinear(512, 512), nnlayers.NewReLU(), nnlayers.NewLinear(512, 10)), f)
	return classifierStep(model, optim.NewAdam(model, 1e-5), f.Randn(128, 784), f.RandInt(10, 128))
}

func inference(model module.Module, forward func(*tensor.Tensor) *tensor.Tensor, x *tensor.Tensor) step {
	module.Eval(model)
	return func() error {
		_ = grad.Infer(forward, x)
		return nil
	}
}

func resnet18Infer(f tensor.Factory) step {
	model := moved(resnet.New(resnet.Depth18(1000)), f)
	return inference(model, model.Forward, images(f, 1))
}

// gpt2Decode reads a prompt of 32 tokens, then takes 32 greedy ones from the cache.
func gpt2Decode(f tensor.Factory) step {
	model, prompt, cache := moved(gpt2.New(gpt2.Small()), f), f.RandInt(50257, 1, 32), &nnlayers.KVCache{}
	module.Eval(model)
	return func() error {
		cache.Truncate(0)
		logits := model.Step(prompt, cache)
		for range 32 {
			logits = model.Step(logits.ArgMaxKeep(-1), cache)
		}
		return nil
	}
}

// encoderInfer is BERT-base's twelve layers over one sequence of 128.
func encoderInfer(f tensor.Factory) step {
	model := moved(nnlayers.NewTransformerEncoder(768, 12, 12,
		nnlayers.FeedForward(3072), nnlayers.WithActivation((*tensor.Tensor).GELU), nnlayers.BatchFirst()), f)
	return inference(model, model.Forward, f.Randn(1, 128, 768))
}

// tinyOps is 900 recorded ops on 16 elements, and their backward pass.
func tinyOps(f tensor.Factory) step {
	x, w, b := f.Randn(16).RequireGrad(), f.Randn(16).RequireGrad(), f.Randn(16).RequireGrad()
	return func() error {
		y := x
		for range 300 {
			y = y.Mul(w).Add(b).Tanh()
		}
		return grad.Backward(y.Sum())
	}
}

func matmul(f tensor.Factory) step {
	a, b := f.Randn(1024, 1024), f.Randn(1024, 1024)
	return func() error {
		_ = a.MatMul(b)
		return nil
	}
}
