package reflectreg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/internal/nntag"
)

// claimsKey reports whether a node is state or a place meant for state.
func claimsKey(n *Node) bool {
	return n.plan.holds.any(holdsState|holdsStream) || n.slot.field.buffer
}

// settleKeys runs only for trees in which two keys could be the same: through
// inline fields, dots in names, or stacked parametrizations.
func (t *Tree) settleKeys() {
	claims := t.Holding(claimsKey)
	for p := range t.Distinct(Parameter) {
		if p.end > p.index+2 {
			t.numberParametrizations(p, claims)
		}
	}
	t.reportClashes(claims)
}

// numberParametrizations puts a parametrization under its position in the stack
// if it would otherwise take a key of an earlier one, as a second LoRA would.
func (t *Tree) numberParametrizations(p *Node, claims func(*Node) bool) {
	var taken []string
	for position, x := range slices.Collect(t.Under(p)) {
		var names []string
		for _, member := range t.members(x) {
			if claims(member) {
				names = append(names, member.slot.name)
			}
		}
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(taken, name) }) {
			x.slot.name = strconv.Itoa(position)
			x.slot.inline = false
		} else {
			taken = append(taken, names...)
		}
	}
}

// reportClashes puts the keys in a trie, so that none is ever spelt out whole.
func (t *Tree) reportClashes(claims func(*Node) bool) {
	type edge struct {
		from int32
		name string
	}
	edges := make(map[edge]int32, len(t.nodes))
	owners := make([]int32, 1, len(t.nodes)) // by trie position; zero if no node has that key
	positions := make([]int32, len(t.nodes))
	newPosition := func() int32 {
		owners = append(owners, 0)
		return int32(len(owners) - 1)
	}
	for i := 1; i < len(t.nodes); i++ {
		n := &t.nodes[i]
		at := positions[n.slot.parent]
		if !n.slot.inline && claims(n) {
			for name := range strings.SplitSeq(n.slot.name, ".") {
				e := edge{at, name}
				if at = edges[e]; at == 0 {
					at = newPosition()
					edges[e] = at
				}
			}
			if n.slot.name == "" {
				t.report(n, "a map that holds state cannot have an empty key")
			} else if owners[at] != 0 {
				t.faults = append(t.faults, fault{n.index,
					`has the same key as %s; give one of them another with name= in its tag`,
					owners[at]})
				at = newPosition() // or everything under it would be reported too
			}
			owners[at] = n.index
		}
		positions[i] = at
	}
}

// members returns the nodes whose keys are n's and one more name.
func (t *Tree) members(n *Node) (members []*Node) {
	t.Descend(n, func(_ []byte, n *Node) bool {
		if !n.slot.inline {
			members = append(members, n)
		}
		return n.slot.inline
	})
	return members
}

// Find returns the node at a path, which may be any key of a tied value. The
// empty path is the root's.
func (t *Tree) Find(path string) (*Node, error) {
	found, deepest := t.search(path)
	if found == nil {
		return nil, t.notFound(path, deepest.node, deepest.rest)
	}
	return found, nil
}

// A lead is a node whose key begins a path, with the rest of that path.
type lead struct {
	node *Node
	rest string
}

func (t *Tree) search(path string) (found *Node, best lead) {
	leads := []lead{{t.Root(), path}}
	if best = leads[0]; path == "" {
		return t.Root(), best
	}
	for i := 0; i < len(leads); i++ { // more than one lead at a time only if names have dots
		if len(leads[i].rest) < len(best.rest) {
			best = leads[i]
		}
		for _, member := range t.members(leads[i].node) {
			rest, matches := strings.CutPrefix(leads[i].rest, member.slot.name)
			switch {
			case matches && rest == "" && (found == nil || !claimsKey(found)):
				found = member
			case matches && strings.HasPrefix(rest, "."):
				leads = append(leads, lead{member, rest[1:]})
			}
		}
	}
	for found != nil && found.isVariable() && !found.Tied() && found.end > found.index+1 {
		found = &t.nodes[found.index+1]
	}
	return found, best
}

func (t *Tree) notFound(path string, deepest *Node, rest string) error {
	var names []string
	for _, member := range t.members(deepest) {
		names = append(names, nntag.Printable(member.slot.name))
	}
	prefix := strings.TrimSuffix(path, rest)
	steps := strings.Split(rest, ".")
	for i, step := range steps {
		steps[i] = nntag.Key(step) // a path of Go field names is wrong in every step
	}
	if nearest, ok := nntag.Nearest(steps[0], names); ok {
		steps[0] = nearest
		return fmt.Errorf("nothing at the path %q; did you mean %q?",
			path, prefix+strings.Join(steps, "."))
	}
	holder := "the model"
	if prefix != "" {
		holder = strconv.Quote(strings.TrimSuffix(prefix, "."))
	}
	const shown = 12
	switch {
	case len(names) == 0:
		names = []string{"no state under it"}
	case len(names) > shown:
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	return fmt.Errorf("nothing at the path %q; %s has %s", path, holder, strings.Join(names, ", "))
}

// maxRevisits bounds [Tree.EveryKey], since each level of tied children can
// double the number of keys.
const maxRevisits = 1 << 20

// EveryKey calls visit for each key of each parameter and buffer, those that
// lead through ties included. A value's first key comes before its others.
func (t *Tree) EveryKey(visit func(key string, n *Node)) error {
	return t.EveryKeyOf(func(n *Node) bool { return n.kind == Parameter || n.kind == Buffer }, visit)
}

// EveryKeyOf is [Tree.EveryKey] for the nodes that wanted accepts.
func (t *Tree) EveryKeyOf(wanted func(*Node) bool, visit func(key string, n *Node)) error {
	holdsAny := t.Holding(wanted)
	open := make([]bool, len(t.nodes)) // to stop at rings of plain structs
	budget := len(t.nodes) + maxRevisits
	t.descend(t.Root(), func(key []byte, n *Node) bool {
		if budget--; budget < 0 || open[n.first] || !holdsAny(n) {
			return false
		}
		if wanted(n) {
			visit(string(key), n)
		}
		open[n.first] = true
		return true
	}, func(n *Node) { open[n.index] = false })
	if budget < 0 {
		return fmt.Errorf("the ties in %s give it more than %d further keys",
			t.Root().plan.typ, maxRevisits)
	}
	return nil
}
