package export

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/nnlayers/zoo/vit"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

func ofImages(
	body module.Module, forward func(*tensor.Tensor) *tensor.Tensor, output string,
) (onnx.Function, error) {
	const side = 96 // three pixels after a ResNet's strides
	var example *tensor.Tensor
	switch m := body.(type) {
	case *resnet.Model:
		example = noise(m, 2, m.Conv1.Weight.Stored().Size(1), side, side)
	case *resnet.Body:
		example = noise(m, 2, m.Config.Channels, side, side)
	case *vit.Model:
		const patches = 5
		example = noise(m, 2, m.Config.Channels, patches*m.Config.Patch[0], patches*m.Config.Patch[1])
	default:
		return onnx.Function{}, unknown(body)
	}
	return onnx.Function{
		Forward: func(in ...*tensor.Tensor) []*tensor.Tensor { return list(forward(in[0])) },
		Inputs: []onnx.Input{
			{Name: "pixel_values", Example: example, Dynamic: []string{batch, "", "height", "width"}},
		},
		Outputs: []string{output},
	}, nil
}
