package rewrite

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/ir"
)

// A pattern calls then for each way in which it matches the nodes that compute v, until that
// returns true. If none does, it leaves m as it was.
type pattern func(m *match, v *ir.Value, then func() bool) bool

// A match is the nodes that a pattern has taken so far, and the values that it has named.
type match struct {
	nodes  []*ir.Node
	values map[string]*ir.Value
}

// named matches any value. A name that is used twice stands for one value.
func named(name string) pattern {
	return as(name, func(_ *match, _ *ir.Value, then func() bool) bool { return then() })
}

// as names the value that p matches.
func as(name string, p pattern) pattern {
	return func(m *match, v *ir.Value, then func() bool) bool {
		if known := m.values[name]; known != nil {
			return known == v && then()
		}
		if m.values[name] = v; p(m, v, then) {
			return true
		}
		delete(m.values, name)
		return false
	}
}

// such names a value that passes a test.
func such(name string, test func(*ir.Value) bool) pattern {
	return as(name, func(_ *match, v *ir.Value, then func() bool) bool { return test(v) && then() })
}

// op matches a node of ONNX's own domain with exactly these inputs and one output.
func op(name string, inputs ...pattern) pattern {
	return func(m *match, v *ir.Value, then func() bool) bool {
		n := v.Producer
		if n == nil || n.Op != name || !isSimple(n, len(inputs)) {
			return false
		}
		if m.nodes = append(m.nodes, n); m.all(inputs, n.Inputs, then) {
			return true
		}
		m.nodes = m.nodes[:len(m.nodes)-1]
		return false
	}
}

func (m *match) all(patterns []pattern, values []*ir.Value, then func() bool) bool {
	if len(patterns) == 0 {
		return then()
	}
	return patterns[0](m, values[0], func() bool { return m.all(patterns[1:], values[1:], then) })
}

// oneOf tries patterns in turn, so the longest comes first.
func oneOf(patterns ...pattern) pattern {
	return func(m *match, v *ir.Value, then func() bool) bool {
		return slices.ContainsFunc(patterns, func(p pattern) bool { return p(m, v, then) })
	}
}

func add(a, b pattern) pattern { return oneOf(op("Add", a, b), op("Add", b, a)) }

func mul(a, b pattern) pattern { return oneOf(op("Mul", a, b), op("Mul", b, a)) }

// product matches three factors in any grouping.
func product(a, b, c pattern) pattern {
	return oneOf(mul(mul(a, b), c), mul(mul(a, c), b), mul(mul(b, c), a))
}

// maybe matches p, with or without one more step after it.
func maybe(step func(p, other pattern) pattern, p, other pattern) pattern {
	return oneOf(step(p, other), p)
}

// maybeCast matches p, with or without a Cast after it. See [match.casts].
func maybeCast(p pattern) pattern { return oneOf(op("Cast", p), p) }

// isNumber accepts a constant that broadcasts without changing the shape of a vector or more.
func isNumber(v *ir.Value) bool {
	t := constant(v)
	return t != nil && t.Rank() <= 1 && t.Numel() == 1
}

// number matches a constant that is want, as far as float32 can tell.
func number(want float64) pattern {
	return func(_ *match, v *ir.Value, then func() bool) bool {
		return isNumber(v) && math.Abs(v.Stored.Item()-want) <= 1.2e-7*math.Abs(want) && then()
	}
}

// number returns a named constant, or otherwise if the match has none of that name.
func (m *match) number(name string, otherwise float64) float64 {
	if v := m.values[name]; v != nil {
		return v.Stored.Item()
	}
	return otherwise
}

// nodesOf returns those of one op.
func (m *match) nodesOf(op string) []*ir.Node {
	return slices.DeleteFunc(slices.Clone(m.nodes), func(n *ir.Node) bool { return n.Op != op })
}

// attribute returns one of n, or nil. The graph has been compiled, so its type is right.
func attribute(n *ir.Node, name string) *ir.Attribute {
	for _, a := range n.Attributes {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func intOf(n *ir.Node, name string, otherwise int) int {
	switch a := attribute(n, name); {
	case a == nil:
		return otherwise
	case a.Int != nil:
		return int(*a.Int)
	}
	return 0
}

func floatOf(n *ir.Node, name string, otherwise float32) float64 {
	switch a := attribute(n, name); {
	case a == nil:
		return float64(otherwise)
	case a.Float != nil:
		return float64(*a.Float)
	}
	return 0
}

func textOf(n *ir.Node, name string) string {
	if a := attribute(n, name); a != nil && a.Text != nil {
		return *a.Text
	}
	return ""
}

func intsOf(n *ir.Node, name string) (ints []int) {
	if a := attribute(n, name); a != nil {
		for _, i := range a.Ints {
			ints = append(ints, int(i))
		}
	}
	return ints
}
