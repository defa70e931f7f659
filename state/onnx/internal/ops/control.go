package ops

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

func valuesOf(c call, first, end int) (values []engine.Value) {
	for i := first; i < end; i++ {
		values = append(values, c.Value(i))
	}
	return values
}

func setAll(c call, values []engine.Value) {
	for i, v := range values {
		c.Set(i, v)
	}
}

func branch(n node) run {
	then, otherwise := n.Body("then_branch"), n.Body("else_branch")
	if then.Outputs() != n.Outputs() || otherwise.Outputs() != n.Outputs() {
		n.Refuse("each branch must have the node's %d outputs", n.Outputs())
	}
	return func(c call) {
		if intIn(c, 0) != 0 {
			setAll(c, c.Run(then))
		} else {
			setAll(c, c.Run(otherwise))
		}
	}
}

// A collection has, for each output that a loop scans, its value in each turn.
type collection [][]*tensor.Tensor

func (all collection) add(turn []engine.Value) {
	for i, v := range turn {
		all[i] = append(all[i], v.Tensor)
	}
}

// stacked returns one of the last outputs of body, with the turns along axis.
func (all collection) stacked(c call, body *engine.Body, i, axis int) engine.Value {
	if len(all[i]) > 0 {
		return engine.Value{Tensor: tensor.Stack(axis, all[i]...)}
	}
	dtype, shape, known := body.Declared(body.Outputs() - len(all) + i)
	if !known {
		engine.Failf("it made no turn, and its body does not declare the dtype of what it gives")
	}
	return engine.Value{Tensor: c.Factory(dtype).Zeros(slices.Insert(shape, axisIn(len(shape)+1, axis), 0)...)}
}

func loop(n node) run {
	body, carried := n.Body("body"), max(0, n.Inputs()-2)
	scanned := body.Outputs() - 1 - carried
	if body.Inputs() != 2+carried || scanned < 0 || n.Outputs() > carried+scanned {
		n.Refuse("its body does not fit its inputs and outputs")
	}
	n.Varies() // it might never end
	return func(c call) {
		turns, goesOn := math.MaxInt, c.Known(tensor.Scalar(true))
		if c.Setting(0) != nil {
			turns = intIn(c, 0)
		}
		if c.Setting(1) != nil {
			goesOn = c.Value(1)
		}
		state := append([]engine.Value{goesOn}, valuesOf(c, 2, 2+carried)...)
		all := make(collection, scanned)
		for turn := 0; turn < turns && state[0].Readable().Item() != 0; turn++ {
			results := c.Run(body, slices.Insert(state, 0, c.Known(tensor.Scalar(turn)))...)
			all.add(results[1+carried:])
			state = results[: 1+carried : 1+carried]
		}
		for i := range all {
			state = append(state, all.stacked(c, body, i, 0))
		}
		setAll(c, state[1:])
	}
}

func scan(n node) run {
	body, sources := n.Body("body"), n.Int("num_scan_inputs", 0)
	carried := n.Inputs() - sources
	scanned := body.Outputs() - carried
	if sources < 1 || carried < 0 || scanned < 0 || body.Inputs() != n.Inputs() || n.Outputs() > body.Outputs() {
		n.Refuse("its body does not fit its inputs and outputs")
	}
	each := func(name string, count int) []int {
		if list := n.Ints(name); list != nil && len(list) != count {
			n.Refuse("the attribute %q must have %d elements", name, count)
		}
		return append(n.Ints(name), make([]int, count)...)
	}
	inAxes, inReversed := each("scan_input_axes", sources), each("scan_input_directions", sources)
	outAxes := each("scan_output_axes", scanned)
	outReversed := each("scan_output_directions", scanned)
	return func(c call) {
		var parts [][]*tensor.Tensor
		for i, x := range c.From(carried) {
			if parts = append(parts, partsOf(x, inAxes[i])); inReversed[i] != 0 {
				slices.Reverse(parts[i])
			}
			if len(parts[i]) != len(parts[0]) {
				engine.Failf("its inputs have %d and %d steps", len(parts[0]), len(parts[i]))
			}
		}
		state, all := valuesOf(c, 0, carried), make(collection, scanned)
		for turn := range parts[0] {
			for _, steps := range parts {
				state = append(state, engine.Value{Tensor: steps[turn]})
			}
			results := c.Run(body, state...)
			all.add(results[carried:])
			state = results[:carried]
		}
		for i := range all {
			if outReversed[i] != 0 {
				slices.Reverse(all[i])
			}
			state = append(state, all.stacked(c, body, i, outAxes[i]))
		}
		setAll(c, state)
	}
}

func init() {
	define("If", 1, 1, many, branch)
	define("Loop", 1, many, many, loop)
	define("Scan", 9, many, many, scan)
}
