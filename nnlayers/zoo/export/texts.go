package export

import (
	"cmp"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/bart"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/nnlayers/zoo/whisper"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// The names of dynamic sizes.
const (
	batch         = "batch_size"
	length        = "sequence_length"
	encoderLength = "encoder_sequence_length"
	decoderLength = "decoder_sequence_length"
)

// upTo returns the lengths to check a model at, whose own limit may be 0 for none. A whole context
// would take too long, and the zoo's models trace alike at all lengths.
func upTo(limit int) onnx.Range {
	const longest = 48
	return onnx.Range{Max: min(cmp.Or(limit, longest), longest)}
}

// tokens returns an input of two rows, cut to a limit other than 0.
func tokens(name, size string, limit int, values ...int64) onnx.Input {
	example := tensor.FromSlice(values, 2, -1).Slice(1, 0, cmp.Or(limit, tensor.End))
	return onnx.Input{Name: name, Example: example, Dynamic: []string{batch, size}}
}

func exampleIDs(name, size string, limit int) onnx.Input {
	return tokens(name, size, limit, 0, 4, 3, 4, 4, 3, 2, 0, 3, 4, 3, 2, 1, 1)
}

// text returns the ids and the mask of a batch with padding.
func text(size string, limit int) []onnx.Input {
	return []onnx.Input{
		exampleIDs("input_ids", size, limit),
		tokens("attention_mask", size, limit, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0),
	}
}

type textForward = func(ids, mask, types *tensor.Tensor) []*tensor.Tensor

func single(forward func(ids, mask, types *tensor.Tensor) *tensor.Tensor) textForward {
	return func(ids, mask, types *tensor.Tensor) []*tensor.Tensor {
		return list(forward(ids, mask, types))
	}
}

func ofTexts(
	body interface{ MaxLength() int }, forward textForward, outputs ...string,
) onnx.Function {
	limit := body.MaxLength()
	inputs := text(length, limit)
	switch m := body.(type) {
	case *bert.Model:
		if types := m.Embeddings.Types; types != nil && types.Weight.Stored().Size(0) > 1 {
			inputs = append(inputs,
				tokens("token_type_ids", length, limit, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 0, 0))
		}
	case *bart.Model: // it classifies by an end token, which must be there at any length
		inputs[0].Example.Select(1, 0).Fill(float64(m.Config.End))
	}
	return onnx.Function{
		Forward: func(in ...*tensor.Tensor) []*tensor.Tensor {
			in = append(in, nil)
			return forward(in[0], in[1], in[2])
		},
		Inputs: inputs, Outputs: outputs, Sizes: map[string]onnx.Range{length: upTo(limit)},
	}
}

type decoder interface {
	module.Module
	ForwardPadded(ids, mask *tensor.Tensor) *tensor.Tensor
	Context() int
	CacheUse() generation.CacheUse
}

func ofDecoder(m decoder) onnx.Function {
	limit := min(m.Context(), cmp.Or(m.CacheUse().SteadyLength, m.Context()))
	var tolerance float64
	if dtypeOf(m) == tensor.Float32 {
		// On repeated special tokens a deep decoder amplifies rounding. PyTorch's own logits of
		// SmolLM2 then differ from its float64 ones by more than the default allows.
		tolerance = 1e-3
	}
	return onnx.Function{
		Forward: func(in ...*tensor.Tensor) []*tensor.Tensor {
			return list(m.ForwardPadded(in[0], in[1]))
		},
		Inputs: text(length, limit), Outputs: []string{logits}, Tolerance: tolerance,
		Sizes: map[string]onnx.Range{length: upTo(limit)},
	}
}

func ofPairs(m seq2seq.TextModel) onnx.Function {
	return onnx.Function{
		Forward: func(in ...*tensor.Tensor) []*tensor.Tensor {
			return list(m.Decode(in[2], m.Encode(in[0], in[1]), nil))
		},
		Inputs: append(text(encoderLength, m.MaxLength()),
			exampleIDs("decoder_input_ids", decoderLength, m.Context())),
		Outputs: []string{logits},
		Sizes: map[string]onnx.Range{
			encoderLength: upTo(m.MaxLength()), decoderLength: upTo(m.Context()),
		},
	}
}

func ofSpeech(m *whisper.Model) onnx.Function {
	features := noise(m, 2, m.Config.Bands, 2*m.Config.SourceLength)
	return onnx.Function{
		Forward: func(in ...*tensor.Tensor) []*tensor.Tensor { return list(m.Forward(in[0], in[1])) },
		Inputs: []onnx.Input{
			{Name: "input_features", Example: features, Dynamic: []string{batch}},
			exampleIDs("decoder_input_ids", decoderLength, m.Context()),
		},
		Outputs: []string{logits}, Sizes: map[string]onnx.Range{decoderLength: upTo(m.Context())},
	}
}
