package main

import (
	"context"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/tensor"
)

// A format is how a pretrained model holds its weights.
type format struct {
	dtype          tensor.DType
	encoding       tensor.Encoding
	bytesPerWeight float64
	arithmetic     arithmetic
}

var (
	inFloat32  = format{dtype: tensor.Float32, bytesPerWeight: 4}
	inBFloat16 = format{dtype: tensor.BFloat16, bytesPerWeight: 2, arithmetic: bfloat16s}
	inInt8     = format{encoding: tensor.Int8Rows, bytesPerWeight: 1, arithmetic: int8s}
	inQ8_0     = format{encoding: tensor.Q8_0, bytesPerWeight: 8.5 / 8, arithmetic: int8s}
	inQ4_0     = format{encoding: tensor.Q4_0, bytesPerWeight: 4.5 / 8, arithmetic: int8s}
)

// The workloads of serving.py.
var servingWorkloads = []workload{
	miniLM("minilm-query", 1, 16, inFloat32),
	miniLM("minilm-batch", 32, 128, inFloat32),
	miniLM("minilm-query-int8", 1, 16, inInt8),
	miniLM("minilm-batch-int8", 32, 128, inInt8),
	{"resnet50-infer", onnxRuntime, resnet50Infer, work{operations: 8.2e9, bytes: 102e6}},
	importedMiniLM("minilm-query", 1, 16),
	importedMiniLM("minilm-batch", 32, 128),
	{"resnet50-infer" + imported, onnxRuntime, importedResNet50, work{operations: 8.2e9, bytes: 102e6}},
	smolLM("smollm-prompt-bf16", 256, 1, inBFloat16),
	smolLM("smollm-prompt-q8_0", 256, 1, inQ8_0),
	smolLM("smollm-prompt-q4_0", 256, 1, inQ4_0),
	smolLM("smollm-decode-bf16", 1, 64, inBFloat16),
	smolLM("smollm-decode-q8_0", 1, 64, inQ8_0),
	smolLM("smollm-decode-q4_0", 1, 64, inQ4_0),
}

func load[M module.Module](name string, f tensor.Factory, in format) (M, error) {
	f.DType = in.dtype
	options := []pretrained.Option{pretrained.WithFactory(f)}
	if in.encoding != tensor.Dense {
		options = append(options, pretrained.Quantized(in.encoding))
	}
	return pretrained.Load[M](context.Background(), name, options...)
}

// miniLM maps ids, a mask and types to the last hidden states.
func miniLM(name string, batch, length int, in format) workload {
	prepare := func(f tensor.Factory) (step, error) {
		model, err := load[*bert.Model]("sentence-transformers/all-MiniLM-L6-v2", f, in)
		if err != nil {
			return nil, err
		}
		ids := f.RandInt(29000, batch, length).AddScalar(1000)
		mask, types := ids.OnesLike(), ids.ZerosLike()
		return inference(model, func(ids *tensor.Tensor) *tensor.Tensor {
			return model.Forward(ids, mask, types)
		}, ids), nil
	}
	const layers, width = 6, 384
	const weights = layers * 12 * width * width
	perToken := 2*weights + 4*layers*width*length
	return workload{name, onnxRuntime, prepare, work{
		float64(batch * length * perToken), in.arithmetic, weights * in.bytesPerWeight,
	}}
}

// resnet50Infer gets a row-major image, as the peer does.
func resnet50Infer(f tensor.Factory) (step, error) {
	model, err := load[*vision.ImageClassifier]("microsoft/resnet-50", f, inFloat32)
	if err != nil {
		return nil, err
	}
	return inference(model, model.Forward, f.Randn(1, 3, 224, 224)), nil
}

// smolLM feeds pieces of some length to an empty cache, and computes the logits after each.
func smolLM(name string, length, pieces int, in format) workload {
	prepare := func(f tensor.Factory) (step, error) {
		model, err := load[*llama.Model]("HuggingFaceTB/SmolLM2-135M-Instruct", f, in)
		if err != nil {
			return nil, err
		}
		text := f.RandInt(39000, 1, pieces*length).AddScalar(1000).Chunk(1, pieces)
		return func() error {
			cache := &nnlayers.KVCache{}
			for _, piece := range text {
				_ = model.Step(piece, cache)
			}
			return nil
		}, nil
	}
	const layers, width, inLayers, inHead = 30, 576, 106.2e6, 28.3e6
	tokens, passes := float64(length*pieces), float64(pieces)
	return workload{name, llamaCpp, prepare, work{
		2*inLayers*tokens + 2*inHead*passes + 2*layers*width*tokens*tokens,
		in.arithmetic, passes * (inLayers + inHead) * in.bytesPerWeight,
	}}
}
