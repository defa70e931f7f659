package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A projection multiplies by the weights of one direction, and adds a bias, which may be nil.
type projection = func(x, bias *tensor.Tensor) *tensor.Tensor

// A cell is one direction of a recurrent op.
type cell struct {
	activations []activation
	// recurrent and bias give the state's share of the gates.
	recurrent       projection
	bias, peepholes *tensor.Tensor
}

// A stepper gives the next state from the input's share of the gates. A state is h, and for LSTM c.
type stepper = func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor

// A recurrence is RNN, GRU or LSTM.
type recurrence struct {
	gates, states int
	activations   []string // of one direction, by default
	step          stepper
	// weights returns the projection by input 1 or 2.
	weights func(c call, input, direction int) projection
	// fused says that Tensor.LSTM does what step does.
	fused bool
}

func floatWeights(c call, input, direction int) projection {
	weight := c.In(input).Select(0, direction)
	return func(x, bias *tensor.Tensor) *tensor.Tensor { return x.Linear(weight, bias) }
}

func (r recurrence) op(n node) run {
	n.Ignore("hidden_size") // the weights tell
	reversed := engine.Choice(n, "direction", "forward", map[string][]bool{
		"forward": {false}, "reverse": {true}, "bidirectional": {false, true},
	})
	batchFirst := n.Flag("layout", false)
	activations := r.activationsOf(n, len(reversed))
	return func(c call) {
		x, results := swappedIf(batchFirst, c.In(0)), make(collection, 1+r.states)
		for d, backward := range reversed {
			one, input := r.cellOf(c, d, x)
			one.activations = activations[d*len(r.activations):]
			state := make([]*tensor.Tensor, r.states)
			for i := range state {
				if first := c.Optional(5 + i); first != nil {
					state[i] = swappedIf(batchFirst, first).Select(0, d)
				} else {
					state[i] = x.Factory().Zeros(x.Size(1), input.Size(2)/r.gates)
				}
			}
			var y *tensor.Tensor
			if r.fused && x.Size(0) > 1 && slices.Min(append(c.Ints(4), x.Size(0))) == x.Size(0) {
				y, state = one.fusedLSTM(input, c.In(2).Select(0, d), state, backward)
			} else {
				y, state = one.run(c, r.step, input, state, backward)
			}
			for i, t := range append([]*tensor.Tensor{y}, state...) {
				results[i] = append(results[i], t)
			}
		}
		outputs := []*tensor.Tensor{tensor.Stack(1, results[0]...)}
		if batchFirst {
			outputs[0] = outputs[0].MoveDim(2, 0)
		}
		for _, last := range results[1:] {
			outputs = append(outputs, swappedIf(batchFirst, tensor.Stack(0, last...)))
		}
		c.Return(outputs...)
	}
}

func swappedIf(batchFirst bool, x *tensor.Tensor) *tensor.Tensor {
	if batchFirst {
		return x.Transpose(0, 1)
	}
	return x
}

// cellOf returns the weights of one direction, and the share of x in the gates of all steps.
func (r recurrence) cellOf(
	c call, direction int, x *tensor.Tensor,
) (one cell, input *tensor.Tensor) {
	one.recurrent = r.weights(c, 2, direction)
	var inputBias *tensor.Tensor
	if biases := c.Optional(3); biases != nil {
		halves := biases.Select(0, direction).Chunk(0, 2)
		inputBias, one.bias = halves[0], halves[1]
	}
	if peepholes := c.Optional(7); peepholes != nil {
		one.peepholes = peepholes.Select(0, direction)
	}
	return one, r.weights(c, 1, direction)(x, inputBias)
}

// run goes through the steps. Past its length a sequence keeps its state, and gives zeros.
func (c cell) run(
	of call, step stepper, input *tensor.Tensor, state []*tensor.Tensor, backward bool,
) (y *tensor.Tensor, last []*tensor.Tensor) {
	steps, lengths := partsOf(input, 0), of.Optional(4)
	if len(steps) == 0 {
		return state[0].Unsqueeze(0).Narrow(0, 0, 0), state
	}
	order, outputs := upTo(len(steps)), make([]*tensor.Tensor, len(steps))
	if backward {
		slices.Reverse(order)
	}
	for _, t := range order {
		heedContext(of)
		next := step(c, steps[t], state)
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

// fusedLSTM is run for an LSTM without options, whose sequences all have the full length.
func (c cell) fusedLSTM(
	input, weight *tensor.Tensor, state []*tensor.Tensor, backward bool,
) (y *tensor.Tensor, last []*tensor.Tensor) {
	checkParts(input.Size(0))
	reordered := func(gates *tensor.Tensor, axis int) *tensor.Tensor {
		each := gates.Chunk(axis, 4)
		return tensor.Cat(axis, each[inputGate], each[forgetGate], each[candidate],
			each[outputGate])
	}
	if c.bias != nil {
		input = input.Add(c.bias)
	}
	if backward {
		input = input.Flip(0)
	}
	hs, cs := reordered(input, 2).LSTM(state[0], state[1], reordered(weight, 0))
	if y = hs; backward {
		y = hs.Flip(0)
	}
	return y, []*tensor.Tensor{hs.Select(0, -1), cs.Select(0, -1)}
}

func (r recurrence) activationsOf(n node, directions int) (activations []activation) {
	names, limit := n.Texts("activations"), n.Float("clip", 0)
	if names == nil {
		names = slices.Repeat(r.activations, directions)
	}
	if len(names) < directions*len(r.activations) {
		n.Refuse("it needs %d activations", directions*len(r.activations))
	}
	settings := [2][]float64{n.Floats("activation_alpha"), n.Floats("activation_beta")}
	for i, name := range names {
		plain := namedActivation(n, name, &settings)
		if ofMemory := i%len(r.activations) == 2; limit == 0 || ofMemory { // only gates are clipped
			activations = append(activations, plain)
			continue
		}
		activations = append(activations, func(x *tensor.Tensor) *tensor.Tensor {
			return plain(x.Clamp(-limit, limit))
		})
	}
	return activations
}

func rnn(n node) run {
	step := func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{c.activations[0](input.Add(c.recurrent(state[0], c.bias)))}
	}
	return recurrence{
		gates: 1, states: 1, activations: []string{"Tanh"}, step: step, weights: floatWeights,
	}.op(n)
}

func gru(n node) run {
	resetsLast := n.Flag("linear_before_reset", false)
	step := func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor {
		h, gate := state[0], c.activations[0]
		x, own := input.Chunk(1, 3), c.recurrent(h, c.bias).Chunk(1, 3)
		update, reset := gate(x[0].Add(own[0])), gate(x[1].Add(own[1]))
		memory := reset.Mul(own[2])
		if !resetsLast {
			memory = c.recurrent(reset.Mul(h), c.bias).Chunk(1, 3)[2]
		}
		return []*tensor.Tensor{c.activations[1](x[2].Add(memory)).Lerp(h, update)}
	}
	return recurrence{
		gates: 3, states: 1, activations: []string{"Sigmoid", "Tanh"}, step: step,
		weights: floatWeights,
	}.op(n)
}

// The order of an LSTM's gates in ONNX.
const inputGate, outputGate, forgetGate, candidate = 0, 1, 2, 3

func lstmOf(n node) recurrence {
	coupled := n.Flag("input_forget", false)
	step := func(c cell, input *tensor.Tensor, state []*tensor.Tensor) []*tensor.Tensor {
		sums, memory := input.Add(c.recurrent(state[0], c.bias)).Chunk(1, 4), state[1]
		gate := func(which int) *tensor.Tensor {
			if c.peepholes == nil {
				return c.activations[0](sums[which])
			}
			return c.activations[0](sums[which].Add(memory.Mul(c.peepholes.Chunk(0, 3)[which])))
		}
		if written := c.activations[1](sums[candidate]); coupled {
			memory = memory.Lerp(written, gate(inputGate))
		} else {
			memory = gate(forgetGate).Mul(memory).Add(gate(inputGate).Mul(written))
		}
		return []*tensor.Tensor{gate(outputGate).Mul(c.activations[2](memory)), memory}
	}
	usual, names := []string{"Sigmoid", "Tanh", "Tanh"}, n.Texts("activations")
	isUsual := slices.Equal(names, slices.Repeat(usual, len(names)/len(usual)))
	return recurrence{
		gates: 4, states: 2, activations: usual, step: step, weights: floatWeights,
		fused: isUsual && !coupled && !n.HasInput(7) && !n.Has("clip"),
	}
}

func init() {
	define("RNN", 7, 6, 2, rnn)
	define("GRU", 7, 6, 2, gru)
	define("LSTM", 7, 8, 3, func(n node) run { return lstmOf(n).op(n) })
}
