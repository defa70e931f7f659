package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// axisIn returns axis, which may count from the end, as a position among rank dimensions.
func axisIn(rank, axis int) int {
	if axis < -rank || axis >= rank {
		engine.Failf("there is no axis %d in %d dimensions", axis, rank)
	}
	return (axis + rank) % rank
}

// axesIn is axisIn for each of axes. For nil it returns all.
func axesIn(rank int, axes []int) []int {
	if axes == nil {
		return upTo(rank)
	}
	positions := make([]int, len(axes))
	for i, axis := range axes {
		if positions[i] = axisIn(rank, axis); slices.Contains(positions[:i], positions[i]) {
			engine.Failf("the axes %v name one twice", axes)
		}
	}
	return positions
}

// upTo returns 0 to count-1.
func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func product(sizes []int) int {
	count := 1
	for _, size := range sizes {
		count *= size
	}
	return count
}

// listIn returns how to get a list that was an attribute before it became an input in an opset.
func listIn(n node, attribute string, input, since int) func(call) []int {
	if n.Opset >= since {
		return func(c call) []int { return c.Ints(input) }
	}
	list := n.Ints(attribute)
	return func(call) []int { return list }
}

// intIn returns an input that has one element.
func intIn(c call, input int) int {
	if t := c.RequiredSetting(input); t.Numel() != 1 {
		engine.Failf("input %d must have one element, and has the shape %v", input, t.Shape())
	}
	return c.Ints(input)[0]
}

// positions returns 0 to count-1 on the model's device.
func positions(c call, count int) *tensor.Tensor {
	return c.Factory(tensor.Int64).Arange(0, float64(count), 1)
}

// fromStart turns indices that count from the end of a dimension into ones that do not.
func fromStart(indices *tensor.Tensor, size int) *tensor.Tensor {
	indices = indices.To(tensor.Int64)
	return tensor.Where(indices.LtScalar(0), indices.AddScalar(float64(size)), indices)
}
