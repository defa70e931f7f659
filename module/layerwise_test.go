package module_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func TestLayerwiseReleasesOnlyInInferenceWithoutHooks(t *testing.T) {
	var result *tensor.Tensor
	released := 0
	model := func(x *tensor.Tensor) *tensor.Tensor {
		var seen []*tensor.Tensor // the input and the inside of each layer
		result = module.Layerwise(x, 3, func(i int, x *tensor.Tensor) *tensor.Tensor {
			inside := x.AddScalar(1)
			if seen = append(seen, x, inside); i == 1 {
				grad.Keep(inside)
			}
			return inside.MulScalar(2).View(-1)
		})
		released = 0
		for _, s := range seen {
			if inner.Of(s).Storage().Released() {
				released++
			}
		}
		return result.Add(x)
	}
	check := func(y *tensor.Tensor, want int) {
		t.Helper()
		if expect.Values(t, y, 23); released != want {
			t.Errorf("%d tensors were released, not %d", released, want)
		}
	}
	check(model(tensor.Ones(1)), 0)
	check(grad.Infer(model, tensor.Ones(1)), 4)
	expect.Refused(t, "released", func() { result.Item() })

	layer := nnlayers.NewSequential(nnlayers.NewReLU())
	stop := expect.Must(module.Watch(layer, "0", func(*tensor.Tensor) {}))
	check(grad.Infer(model, layer.Forward(tensor.Ones(1))), 0)
	expect.NoError(t, stop())
}
