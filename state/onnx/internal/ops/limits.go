package ops

import (
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// mostParts limits the steps of a scan or a recurrence, and the tensors of a split. An axis of
// an empty or expanded tensor can be of any length at no cost, but its parts take memory.
const mostParts = 1 << 22

func checkParts(count int) {
	if count > mostParts {
		engine.Failf("%d steps or parts are more than the limit of %d", count, mostParts)
	}
}

// partsOf is Unbind within the limit.
func partsOf(x *tensor.Tensor, axis int) []*tensor.Tensor {
	checkParts(x.Size(axis))
	return x.Unbind(axis)
}

// expanded limits the elements of a view, since later ops spend time and memory on each.
func expanded(x *tensor.Tensor, shape []int) *tensor.Tensor {
	const most = 1 << 32
	if x = x.Expand(shape...); int64(x.Numel()) > most {
		engine.Failf("the shape %v has more elements than the limit of %d", shape, int64(most))
	}
	return x
}

// heedContext is for each turn of a loop inside one op.
func heedContext(c call) {
	if err := c.Context().Err(); err != nil {
		engine.Failf("%w", err)
	}
}

// only refuses a node whose attribute has a value other than the one that is followed.
func only(n node, name string, value int) {
	if given := n.Int(name, value); given != value {
		n.Refuse("the attribute %q is %d, and may only be %d", name, given, value)
	}
}
