package ir

import (
	"fmt"

	"github.com/strut/strut/state/internal/onnxpb"
)

type functionName struct{ domain, name, overload string }

// inline adds the nodes of f to g, and makes their results the outputs of call.
func (b *builder) inline(g *Graph, call *Node, f *onnxpb.Function, caller *scope) error {
	if len(call.Inputs) > len(f.Inputs) || len(call.Outputs) > len(f.Outputs) {
		return fmt.Errorf("%v has more inputs or outputs than its function", call)
	}
	if err := b.count(len(f.Inputs) + len(f.Defaults) + len(f.Opsets)); err != nil {
		return err
	}
	s := &scope{map[string]*Value{}, nil, opsetsOf(f.Opsets), map[string]*Attribute{}, caller.depth + 1}
	for i, name := range f.Inputs {
		if s.values[name] = nil; i < len(call.Inputs) {
			s.values[name] = call.Inputs[i]
		}
	}
	for _, message := range f.Defaults {
		a, err := b.attribute(message, s)
		if err != nil {
			return err
		}
		s.attributes[message.Name] = a
	}
	for _, a := range call.Attributes {
		s.attributes[a.Name] = a
	}
	if err := b.nodes(g, f.Nodes, s); err != nil {
		return err
	}
	for i, output := range call.Outputs {
		if output == nil {
			continue
		}
		if call.Outputs[i] = s.values[f.Outputs[i]]; call.Outputs[i] == nil {
			return fmt.Errorf("the function %q does not compute its output %q", f.Name, f.Outputs[i])
		}
	}
	return nil
}
