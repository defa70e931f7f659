package onnx

import (
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func TestExportCatchesWhatOnlyLargerSizesShow(t *testing.T) {
	type fn = func(x *tensor.Tensor) *tensor.Tensor
	export := func(r Range, f fn) error {
		return Export(t.Context(), filepath.Join(t.TempDir(), "m.onnx"), nnlayers.NewTanh(), Function{
			Forward: func(in ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(in[0])} },
			Inputs:  []Input{{Name: "x", Example: tensor.Arange(-4, 6, 1), Dynamic: []string{"n"}}},
			Outputs: []string{"y"}, Sizes: map[string]Range{"n": r},
		})
	}
	for phrase, f := range map[string]fn{
		"[64], and the function's float32[576]": func(x *tensor.Tensor) *tensor.Tensor {
			return x.Pad(0, (64-x.Size(0)%64)%64)
		},
		"at n=555": func(x *tensor.Tensor) *tensor.Tensor { return x.Narrow(0, 0, min(x.Size(0), 512)) },
		"differs from the function's": func(x *tensor.Tensor) *tensor.Tensor {
			return x.DivScalar(float64(min(x.Size(0), 24))).MaskedFill(x.LtScalar(0), -1e9)
		},
	} {
		expect.Error(t, export(Range{}, f), phrase)
	}
	table := tensor.Ones(100)
	positioned := func(x *tensor.Tensor) *tensor.Tensor { return x.Add(table.Narrow(0, 0, x.Size(0))) }
	expect.NoError(t, export(Range{}, positioned))
	expect.Error(t, export(Range{Max: 200}, positioned), `the Max of "n"`)
}
