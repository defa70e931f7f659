package losses

import (
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// alike checks a prediction and another operand of the same shape, and returns both in the dtype
// that the loss is computed in.
func alike(prediction, other *tensor.Tensor, name string) (x, y *tensor.Tensor) {
	needAlike(prediction, other, name)
	x = op.Wide(prediction)
	return x, other.To(x.DType())
}

func needAlike(prediction, other *tensor.Tensor, name string) {
	op.NeedFloat(prediction)
	needShape(other, name, prediction.Shape(), prediction)
}

func needShape(t *tensor.Tensor, name string, shape []int, prediction *tensor.Tensor) {
	if !slices.Equal(t.Shape(), shape) {
		op.Failf([]*tensor.Tensor{prediction, t},
			"the %s needs shape %v; Reshape it, or Expand it if it is to be repeated", name, shape)
	}
}

// needSigns refuses labels such as 0 and 1, for which a loss would quietly be another.
func needSigns(target *tensor.Tensor) {
	if target.Abs().NeScalar(1).Any().Item() != 0 {
		op.Failf([]*tensor.Tensor{target}, "the target must hold only 1 and -1")
	}
}

func needClasses(target *tensor.Tensor) {
	if target.DType().IsFloat() || target.DType() == tensor.Bool {
		op.Failf([]*tensor.Tensor{target}, "the classes must be integers; convert them with To")
	}
}

func reduced(terms *tensor.Tensor, how tensor.Reduction, prediction *tensor.Tensor) *tensor.Tensor {
	return op.NarrowedLike(how.Apply(terms), prediction)
}
