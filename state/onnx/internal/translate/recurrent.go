package translate

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

var recurrent = map[string]rule{
	"LSTM": lstm, "RNNTanh": elman("Tanh"), "RNNReLU": elman("Relu"),
	"GRU": func(c *call) string {
		cell := cell{"GRU", []int{1, 0, 2}, with{"linear_before_reset": 1}}
		return c.squeeze(c.recur(cell, c.in(2), c.in(3), c.in(1))[0], 1)
	},
}

// A cell is one of ONNX's recurrent ops.
type cell struct {
	op         string
	gates      []int // the position in Strut of each of ONNX's
	attributes with
}

func elman(activation string) rule {
	return func(c *call) string {
		cell := cell{"RNN", []int{0}, with{"activations": []string{activation}}}
		return c.squeeze(c.recur(cell, c.in(2), c.in(3), c.in(1))[0], 1)
	}
}

// lstm lets the last cell, which is all that ONNX gives, stand for those of all steps. That holds
// if no other is read.
func lstm(c *call) string {
	outputs := c.recur(cell{"LSTM", []int{0, 3, 1, 2}, with{}}, c.in(3), "", c.in(1), c.in(2))
	cells := c.Outputs[1]
	c.names[cells] = outputs[2]
	if !cells.Shape[0].Is(1) && !c.readsOnlyLast(cells) {
		c.failf("ONNX gives only the cell of the last step, and that of another is used")
	}
	return c.squeeze(outputs[0], 1)
}

func (b *builder) readsOnlyLast(v *trace.Value) bool {
	return !slices.Contains(b.source.Outputs, v) &&
		!slices.ContainsFunc(b.source.Steps, func(s *trace.Step) bool {
			takesLast := s.Op == "Select" && s.Ints["dim"][0].Is(0) && s.Ints["index"][0].Is(-1)
			return slices.Contains(s.Inputs, v) && !takesLast
		})
}

// recur adds a cell, whose first input is the product with the input weight. ONNX's ops compute
// that themselves, so they get its factors, or else an identity matrix.
func (c *call) recur(cell cell, weight, bias string, states ...string) []string {
	hidden := c.fixed("width", c.out.Shape[2])
	var rows []int
	for _, gate := range cell.gates {
		rows = append(rows, span(gate*hidden, (gate+1)*hidden)...)
	}
	arranged := func(t string) string {
		if t == "" {
			return c.op("Expand", c.float(0), c.list(1, len(rows)))
		}
		return c.unsqueeze(c.gather(t, 0, c.list(rows...)), 0)
	}
	x, inputWeight, inputBias := c.in(0), "", ""
	if from := c.Inputs[0].From; from != nil && from.Op == "Linear" {
		x, inputWeight, inputBias = c.names[from.Inputs[0]], c.names[from.Inputs[1]],
			c.names[from.Inputs[2]]
	} else {
		size := trace.Size{len(rows)}
		inputWeight = c.cast(c.op("Equal", c.diagonals(size, size), c.integer(0)), tensor.Bool,
			c.out.DType)
	}
	biases := c.opWith("Concat", with{"axis": 1}, arranged(inputBias), arranged(bias))
	inputs := []string{x, arranged(inputWeight), arranged(weight), biases, ""}
	for _, state := range states {
		inputs = append(inputs, c.unsqueeze(state, 0))
	}
	cell.attributes["hidden_size"] = hidden
	return c.node(cell.op, 1+len(states), cell.attributes, inputs...)
}
