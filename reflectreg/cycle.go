package reflectreg

// A tie to a node that the walk is still inside closes a ring. That is harmless
// among plain structs, and a fault if a module is on the ring.
//
// A tie to a finished node can close one too. Let A and B be plain structs:
//
//	A -> B -> A    B is finished, and remembered to lead back to A
//	A -> M -> B    so the module M is on the ring A, M, B
type cycleFinder struct {
	modules     []int32         // those that the walk is inside, outermost first
	leadsBackTo map[int32]int32 // for a node on a ring, the earliest node that it is known to reach
}

func (c *cycleFinder) enter(n *Node) {
	if n.kind == Module {
		c.modules = append(c.modules, n.index)
	}
}

func (c *cycleFinder) leave(n *Node) {
	if n.kind == Module {
		c.modules = c.modules[:len(c.modules)-1]
	}
	if c.leadsBackTo != nil {
		c.note(n.slot.parent, c.earliest(n.index))
	}
}

// earliest returns node itself if it leads back to no earlier one.
func (c *cycleFinder) earliest(node int32) int32 {
	if earlier, ok := c.leadsBackTo[node]; ok {
		return earlier
	}
	return node
}

func (c *cycleFinder) note(node, reaches int32) {
	if reaches >= c.earliest(node) {
		return
	}
	if c.leadsBackTo == nil {
		c.leadsBackTo = map[int32]int32{}
	}
	c.leadsBackTo[node] = reaches
}

// hasModuleSince reports whether node, or one between it and where the walk is, is a module.
func (c *cycleFinder) hasModuleSince(node int32) bool {
	return len(c.modules) > 0 && c.modules[len(c.modules)-1] >= node
}

// checkCycle reports a tie that closes a ring with a module on it.
func (k *walk) checkCycle(tie *Node) {
	c := &k.cycles
	finished := func(node int32) bool { return k.nodes[node].end != 0 }
	start := tie.first
	for finished(start) && c.earliest(start) < start {
		start = c.earliest(start)
	}
	for node := tie.first; node != start; { // shorten the way for the next tie
		next := c.earliest(node)
		c.leadsBackTo[node], node = start, next
	}
	switch {
	case finished(start): // no ring
	case c.hasModuleSince(start):
		const problem = `leads back to %s, which makes a cycle of modules; ` +
			`tag the field that points back nn:"ignore"`
		k.faults = append(k.faults, fault{tie.index, problem, start})
	default:
		c.note(tie.slot.parent, start)
	}
}
