package rewrite

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// A size is a number or, if input is not 0, the axis of that input whose size it is.
type size struct{ input, number int }

// fuseReshape has a Reshape read its sizes straight from the tensors that they are taken from. An
// export with dynamic shapes spends a dozen nodes on each, and on a GPU as many transfers.
func fuseReshape(n *ir.Node) engine.Op {
	if n.Op != "Reshape" || !isSimple(n, 2) {
		return nil
	}
	list := n.Inputs[1].Producer
	if list == nil || list.Op != "Concat" || len(list.Inputs) > mostSizes ||
		!isSimple(list, len(list.Inputs)) {
		return nil
	}
	inputs, zeroIsZero := []*ir.Value{n.Inputs[0]}, intOf(n, "allowzero", 0) != 0
	var sizes []size
	for _, piece := range list.Inputs {
		if isNumber(piece) && piece.Stored.Rank() == 1 {
			sizes = append(sizes, size{0, tensor.ToSlice[int](piece.Stored)[0]})
		} else if of, axis := sizeIn(piece); of != nil {
			sizes, inputs = append(sizes, size{len(inputs), axis}), append(inputs, of)
		} else {
			return nil
		}
	}
	n.Inputs, n.Attributes = inputs, nil
	return func(*engine.Node) func(engine.Call) {
		return func(c engine.Call) {
			shape := make([]int, len(sizes))
			for i, s := range sizes {
				if shape[i] = s.number; s.input != 0 {
					shape[i] = c.In(s.input).Size(s.number)
				}
				if shape[i] == 0 && !zeroIsZero {
					shape[i] = c.In(0).Size(i)
				}
			}
			c.Return(c.In(0).Reshape(shape...))
		}
	}
}

const mostSizes = 32

// sizeIn returns the tensor and the axis whose size is the one element of the vector v, or nil.
func sizeIn(v *ir.Value) (of *ir.Value, axis int) {
	shape := op("Shape", x)
	scalar := func(v *ir.Value) bool { return isNumber(v) && v.Stored.Rank() == 0 }
	picked := op("Gather", shape, such("axis", scalar))
	again := op("Reshape", op("Squeeze", shape), oneOf(number(-1), number(1)))
	m := &match{values: map[string]*ir.Value{}}
	p := oneOf(op("Unsqueeze", picked), op("Unsqueeze", picked, number(0)), again, shape)
	if !p(m, v, func() bool { return true }) {
		return nil, 0
	}
	source := m.nodesOf("Shape")[0]
	start, end := intOf(source, "start", 0), intOf(source, "end", tensor.End)
	if m.values["axis"] == nil {
		if start < 0 || end != start+1 {
			return nil, 0
		}
		return m.values["x"], start
	}
	axes := intsOf(v.Producer, "axes")
	if start != 0 || end != tensor.End || axes != nil && !slices.Equal(axes, []int{0}) {
		return nil, 0
	}
	return m.values["x"], int(m.number("axis", 0))
}
