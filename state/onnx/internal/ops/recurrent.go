package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A cell is one direction of a recurrent op.
type cell struct {
	activations []activation
	// recurrent [gates·hidden, hidden] and its bias meet the state. The bias may be nil.
	recurrent, bias, peepholes *tensor.Tensor
}

// A stepper gives the next state from the input's share of the gates. A state is h, and for LSTM c.
type stepper = func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor

// recurring is RNN, GRU or LSTM. It has as many states as defaults has activations, less one.
func recurring(defaults []string, stepperOf func(node) stepper) engine.Op {
	return func(n node) run {
		n.Ignore("hidden_size") // the weights tell
		reversed := engine.Choice(n, "direction", "forward", map[string][]bool{
			"forward": {false}, "reverse": {true}, "bidirectional": {false, true},
		})
		step, batchFirst := stepperOf(n), n.Flag("layout", false)
		activations, states := activationsOf(n, slices.Repeat(defaults, len(reversed))), max(1, len(defaults)-1)
		stepsFirst := func(x *tensor.Tensor) *tensor.Tensor {
			if batchFirst {
				return x.Transpose(0, 1)
			}
			return x
		}
		return func(c call) {
			x, results := stepsFirst(c.In(0)), make(collection, 1+states)
			for d, backward := range reversed {
				one, input := cellOf(c, d, x)
				one.activations = activations[d*len(defaults):]
				state := make([]*tensor.Tensor, states)
				for i := range state {
					if state[i] = x.Factory().Zeros(x.Size(1), one.recurrent.Size(1)); c.Optional(5+i) != nil {
						state[i] = stepsFirst(c.In(5+i)).Select(0, d)
					}
				}
				y, state := one.run(step, input, state, c.Optional(4), backward)
				for i, t := range append([]*tensor.Tensor{y}, state...) {
					results[i] = append(results[i], t)
				}
			}
			outputs := []*tensor.Tensor{tensor.Stack(1, results[0]...)}
			if batchFirst {
				outputs[0] = outputs[0].MoveDim(2, 0)
			}
			for _, last := range results[1:] {
				outputs = append(outputs, stepsFirst(tensor.Stack(0, last...)))
			}
			c.Return(outputs...)
		}
	}
}

// cellOf returns the weights of one direction, and the share of x in the gates of all steps.
func cellOf(c call, direction int, x *tensor.Tensor) (one cell, input *tensor.Tensor) {
	one.recurrent = c.In(2).Select(0, direction)
	var inputBias *tensor.Tensor
	if biases := c.Optional(3); biases != nil {
		halves := biases.Select(0, direction).Chunk(0, 2)
		inputBias, one.bias = halves[0], halves[1]
	}
	if peepholes := c.Optional(7); peepholes != nil {
		one.peepholes = peepholes.Select(0, direction)
	}
	return one, x.Linear(c.In(1).Select(0, direction), inputBias)
}

// run goes through the steps. Past its length a sequence keeps its state, and gives zeros.
func (c cell) run(
	step stepper, input *tensor.Tensor, state []*tensor.Tensor, lengths *tensor.Tensor, backward bool,
) (y *tensor.Tensor, last []*tensor.Tensor) {
	order, outputs := upTo(input.Size(0)), make([]*tensor.Tensor, input.Size(0))
	if backward {
		slices.Reverse(order)
	}
	for _, t := range order {
		next := step(c, input.Select(0, t), state)
		if outputs[t] = next[0]; lengths != nil {
			ended := lengths.LeScalar(float64(t)).Unsqueeze(1)
			outputs[t] = next[0].MaskedFill(ended, 0)
			for i := range next {
				next[i] = tensor.Where(ended, state[i], next[i])
			}
		}
		state = next
	}
	return tensor.Stack(0, outputs...), state
}

func activationsOf(n node, defaults []string) (activations []activation) {
	names, limit := n.Texts("activations"), n.Float("clip", 0)
	if names == nil {
		names = defaults
	}
	if len(names) < len(defaults) {
		n.Refuse("it needs %d activations", len(defaults))
	}
	known := map[string]activation{
		"Sigmoid": (*tensor.Tensor).Sigmoid, "Tanh": (*tensor.Tensor).Tanh, "Relu": (*tensor.Tensor).ReLU,
		"Softsign": (*tensor.Tensor).Softsign, "Softplus": softplus,
	}
	for _, name := range names {
		activate := known[name]
		if activate == nil {
			n.Refuse("the activation %q is not supported", name)
		}
		if limit > 0 {
			activate = func(x *tensor.Tensor) *tensor.Tensor { return known[name](x.Clamp(-limit, limit)) }
		}
		activations = append(activations, activate)
	}
	return activations
}

func rnnStepper(node) stepper {
	return func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{c.activations[0](input.Add(state[0].Linear(c.recurrent, c.bias)))}
	}
}

func gruStepper(n node) stepper {
	resetsLast := n.Flag("linear_before_reset", false)
	return func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor {
		h, gate := state[0], c.activations[0]
		x, own := input.Chunk(1, 3), h.Linear(c.recurrent, c.bias).Chunk(1, 3)
		update, reset := gate(x[0].Add(own[0])), gate(x[1].Add(own[1]))
		memory := reset.Mul(own[2])
		if !resetsLast {
			memory = reset.Mul(h).Linear(c.recurrent, c.bias).Chunk(1, 3)[2]
		}
		return []*tensor.Tensor{c.activations[1](x[2].Add(memory)).Lerp(h, update)}
	}
}

func lstmStepper(n node) stepper {
	coupled := n.Flag("input_forget", false)
	return func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor {
		const in, out, forget, candidate = 0, 1, 2, 3
		sums, memory := input.Add(state[0].Linear(c.recurrent, c.bias)).Chunk(1, 4), state[1]
		gate := func(which int) *tensor.Tensor {
			if c.peepholes == nil {
				return c.activations[0](sums[which])
			}
			return c.activations[0](sums[which].Add(memory.Mul(c.peepholes.Chunk(0, 3)[which])))
		}
		if written := c.activations[1](sums[candidate]); coupled {
			memory = memory.Lerp(written, gate(in))
		} else {
			memory = gate(forget).Mul(memory).Add(gate(in).Mul(written))
		}
		return []*tensor.Tensor{gate(out).Mul(c.activations[2](memory)), memory}
	}
}

func init() {
	define("RNN", 7, 6, 2, recurring([]string{"Tanh"}, rnnStepper))
	define("GRU", 7, 6, 2, recurring([]string{"Sigmoid", "Tanh"}, gruStepper))
	define("LSTM", 7, 8, 3, recurring([]string{"Sigmoid", "Tanh", "Tanh"}, lstmStepper))
}
