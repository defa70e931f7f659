// Package export writes the zoo's models as ONNX files, whose inputs and outputs have the names
// that exports from transformers have.
package export

import (
	"context"
	"fmt"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/nnlayers/zoo/vit"
	"github.com/strut/strut/nnlayers/zoo/whisper"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// ONNX writes the [Function] of model to path.
func ONNX(ctx context.Context, path string, model module.Module) error {
	f, err := Function(model)
	if err != nil {
		return err
	}
	return onnx.Export(ctx, path, model, f)
}

const states, logits = "last_hidden_state", "logits"

// Function returns what model computes, with a dynamic batch, length, height and width. A decoder
// reads its whole text, without a cache.
func Function(model module.Module) (onnx.Function, error) {
	switch m := model.(type) {
	case *sentence.Model:
		return ofTexts(m.Body, func(ids, mask, types *tensor.Tensor) []*tensor.Tensor {
			return list(m.Body.Forward(ids, mask, types), m.Forward(ids, mask, types))
		}, states, "sentence_embedding"), nil
	case *heads.QuestionAnswerer:
		return ofTexts(m.Body, func(ids, mask, types *tensor.Tensor) []*tensor.Tensor {
			return list(m.Forward(ids, mask, types))
		}, "start_logits", "end_logits"), nil
	case *heads.SequenceClassifier:
		return ofTexts(m.Body, single(m.Forward), logits), nil
	case *heads.TokenClassifier:
		return ofTexts(m.Body, single(m.Forward), logits), nil
	case *heads.MaskedLM:
		return ofTexts(m.Body, single(m.Forward), logits), nil
	case seq2seq.TextModel:
		return ofPairs(m), nil
	case *whisper.Model:
		return ofSpeech(m), nil
	case heads.Encoder:
		return ofTexts(m, single(m.Forward), states), nil
	case decoder:
		return ofDecoder(m), nil
	case *vision.ImageClassifier:
		return ofImages(m.Body, m.Forward, logits)
	case *resnet.Model:
		return ofImages(m, m.Forward, logits)
	case *resnet.Body:
		return ofImages(m, m.Forward, states)
	case *vit.Model:
		return ofImages(m, m.Forward, states)
	}
	return onnx.Function{}, unknown(model)
}

func unknown(model module.Module) error {
	return fmt.Errorf("the inputs of a %T are not known; describe them to onnx.Export", model)
}

func list(tensors ...*tensor.Tensor) []*tensor.Tensor { return tensors }

// noise returns an example in the dtype of model. It leaves the default generator alone.
func noise(model module.Module, shape ...int) *tensor.Tensor {
	return tensor.Factory{DType: dtypeOf(model), Generator: tensor.NewGenerator(1)}.Randn(shape...)
}

func dtypeOf(model module.Module) tensor.DType {
	for _, p := range module.Parameters(model) {
		return p.Stored().DType()
	}
	return tensor.Float32
}
