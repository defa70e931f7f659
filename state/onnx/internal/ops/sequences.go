package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// sequenceIn returns the first input.
func sequenceIn(c call) []*tensor.Tensor {
	if c.Value(0).Sequence == nil {
		engine.Failf("the first input must be a sequence")
	}
	return c.Value(0).Sequence
}

func sequence(tensors ...[]*tensor.Tensor) engine.Value {
	return engine.Value{Sequence: append([]*tensor.Tensor{}, slices.Concat(tensors...)...)}
}

// placeIn returns an input that names one of so many places in the first, or the last if it is
// absent.
func placeIn(c call, input, places int) int {
	at, length := places-1, len(sequenceIn(c))
	if c.Optional(input) != nil {
		if at = intIn(c, input); at < 0 {
			at += length
		}
	}
	if at < 0 || at >= places {
		engine.Failf("the position lies outside a sequence of %d", length)
	}
	return at
}

func plain(fn run) engine.Op { return func(node) run { return fn } }

func sequenceEmpty(n node) run {
	n.Ignore("dtype")
	return func(c call) { c.Set(0, sequence()) }
}

func sequenceAt(c call) { c.Return(sequenceIn(c)[placeIn(c, 1, len(sequenceIn(c)))]) }

func sequenceLength(c call) { c.Set(0, c.Known(tensor.Scalar(len(sequenceIn(c))))) }

func sequenceInsert(c call) {
	tensors := sequenceIn(c)
	at := placeIn(c, 2, len(tensors)+1)
	c.Set(0, sequence(tensors[:at], []*tensor.Tensor{c.In(1)}, tensors[at:]))
}

func sequenceErase(c call) {
	tensors := sequenceIn(c)
	at := placeIn(c, 1, len(tensors))
	c.Set(0, sequence(tensors[:at], tensors[at+1:]))
}

func splitToSequence(n node) run {
	axis, keep := n.Int("axis", 0), n.Flag("keepdims", true)
	return func(c call) {
		x, sizes := c.In(0), c.Optional(1)
		switch checkParts(x.Size(axis) / slices.Max(append(c.Ints(1), 1))); {
		case sizes == nil && keep:
			c.Set(0, sequence(x.Split(axis, 1)))
		case sizes == nil:
			c.Set(0, sequence(x.Unbind(axis)))
		case sizes.Rank() == 0:
			c.Set(0, sequence(x.Split(axis, intIn(c, 1))))
		default:
			c.Set(0, sequence(x.SplitSizes(axis, c.Ints(1)...)))
		}
	}
}

func concatFromSequence(n node) run {
	n.Need("axis")
	axis, join := n.Int("axis", 0), tensor.Cat
	if n.Flag("new_axis", false) {
		join = tensor.Stack
	}
	return func(c call) { c.Return(join(axis, sequenceIn(c)...)) }
}

func sequenceMap(n node) run {
	body, inputs := n.Body("body"), n.Inputs()
	return func(c call) {
		all := make(collection, body.Outputs())
		turns := len(sequenceIn(c))
		for _, v := range valuesOf(c, 0, inputs) {
			if v.Sequence != nil && len(v.Sequence) != turns {
				engine.Failf("its sequences have %d and %d tensors", turns, len(v.Sequence))
			}
		}
		for turn := range turns {
			given := valuesOf(c, 0, inputs)
			for i, v := range given {
				if v.Sequence != nil {
					given[i] = engine.Value{Tensor: v.Sequence[turn]}
				}
			}
			all.add(c.Run(body, given...))
		}
		for i, tensors := range all {
			c.Set(i, sequence(tensors))
		}
	}
}

// An optional is its element, or an absent value.
func optional(n node) run {
	n.Ignore("type")
	return func(c call) { c.Set(0, c.Value(0)) }
}

func optionalHasElement(c call) { c.Set(0, c.Known(tensor.Scalar(!c.Value(0).IsAbsent()))) }

func optionalGetElement(c call) {
	if c.Set(0, c.Value(0)); c.Value(0).IsAbsent() {
		engine.Failf("the optional is empty")
	}
}

func init() {
	define("SequenceEmpty", 11, 0, 1, sequenceEmpty)
	define("SequenceConstruct", 11, many, 1, plain(func(c call) { c.Set(0, sequence(c.From(0))) }))
	define("SequenceAt", 11, 2, 1, plain(sequenceAt))
	define("SequenceLength", 11, 1, 1, plain(sequenceLength))
	define("SequenceInsert", 11, 3, 1, plain(sequenceInsert))
	define("SequenceErase", 11, 2, 1, plain(sequenceErase))
	define("SplitToSequence", 11, 2, 1, splitToSequence)
	define("ConcatFromSequence", 11, 1, 1, concatFromSequence)
	define("SequenceMap", 17, many, many, sequenceMap)
	define("Optional", 15, 1, 1, optional)
	define("OptionalHasElement", 15, 1, 1, plain(optionalHasElement))
	define("OptionalGetElement", 15, 1, 1, plain(optionalGetElement))
}
