package ir

import (
	"fmt"

	"github.com/strut/strut/state/internal/onnxpb"
)

// sorted puts each node after those that it reads, and otherwise keeps their order. ONNX asks
// for that of a file, but some tools that edit models do not keep to it.
func sorted(nodes []*onnxpb.Node) ([]*onnxpb.Node, error) {
	producers := map[string]int{}
	for i, n := range nodes {
		for _, name := range n.Outputs {
			producers[name] = i
		}
	}
	delete(producers, "")

	type visit struct {
		node   int
		unread []string
	}
	var order []*onnxpb.Node
	var path []visit // in place of recursion, since a chain may be long
	entered, placed := make([]bool, len(nodes)), make([]bool, len(nodes))
	enter := func(i int) { path, entered[i] = append(path, visit{i, namesRead(nodes[i])}), true }
	for first := range nodes {
		if !entered[first] {
			enter(first)
		}
		for len(path) > 0 {
			last := &path[len(path)-1]
			if len(last.unread) == 0 {
				order, placed[last.node], path = append(order, nodes[last.node]), true, path[:len(path)-1]
				continue
			}
			name := last.unread[0]
			last.unread = last.unread[1:]
			if i, computed := producers[name]; computed && !entered[i] {
				enter(i)
			} else if computed && !placed[i] {
				return nil, fmt.Errorf("the graph has a cycle: %q is computed from itself", name)
			}
		}
	}
	return order, nil
}

// namesRead returns the inputs of n, and the names that its bodies take from outside.
func namesRead(n *onnxpb.Node) []string {
	names := n.Inputs[:len(n.Inputs):len(n.Inputs)]
	for _, a := range n.Attributes {
		if a.Graph == nil {
			continue
		}
		own, read := map[string]bool{}, []string{}
		for _, input := range a.Graph.Inputs {
			own[input.Name] = true
		}
		for _, t := range a.Graph.Initializers {
			own[t.Name] = true
		}
		for _, inner := range a.Graph.Nodes {
			read = append(read, namesRead(inner)...)
			for _, name := range inner.Outputs {
				own[name] = true
			}
		}
		for _, output := range a.Graph.Outputs {
			read = append(read, output.Name)
		}
		for _, name := range read {
			if !own[name] {
				names = append(names, name)
			}
		}
	}
	return names
}
