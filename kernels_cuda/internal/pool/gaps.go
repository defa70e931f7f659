package pool

import (
	"cmp"
	"math/rand/v2"
)

// A gaps is a tree of free spans, ordered by size and then by address. A collection may free
// hundreds of thousands at once, which is too many for a sorted slice. It is a treap: each node
// has a random rank above its children's, which keeps the tree shallow. Nil is the empty tree.
type gaps struct {
	span           *span
	rank           uint64
	tighter, wider *gaps
}

func (s *span) isTighterThan(other *span) bool {
	return cmp.Or(cmp.Compare(s.bytes, other.bytes), cmp.Compare(s.address, other.address)) < 0
}

// tightest returns the first span of at least so many bytes, or nil.
func (g *gaps) tightest(bytes int64) (found *span) {
	for g != nil {
		if g.span.bytes >= bytes {
			found, g = g.span, g.tighter
		} else {
			g = g.wider
		}
	}
	return found
}

func (g *gaps) appendTo(spans []*span) []*span {
	if g == nil {
		return spans
	}
	return g.wider.appendTo(append(g.tighter.appendTo(spans), g.span))
}

func (g *gaps) with(s *span) *gaps {
	tighter, wider := g.splitAt(s)
	s.node = gaps{span: s, rank: rand.Uint64()}
	return join(join(tighter, &s.node), wider)
}

func (g *gaps) without(s *span) *gaps {
	switch {
	case g.span == s:
		return join(g.tighter, g.wider)
	case s.isTighterThan(g.span):
		g.tighter = g.tighter.without(s)
	default:
		g.wider = g.wider.without(s)
	}
	return g
}

func (g *gaps) splitAt(s *span) (tighter, wider *gaps) {
	switch {
	case g == nil:
		return nil, nil
	case g.span.isTighterThan(s):
		g.wider, wider = g.wider.splitAt(s)
		return g, wider
	default:
		tighter, g.tighter = g.tighter.splitAt(s)
		return tighter, g
	}
}

// join takes two trees of which the first is wholly tighter.
func join(first, second *gaps) *gaps {
	switch {
	case first == nil || second == nil:
		return cmp.Or(first, second)
	case first.rank > second.rank:
		first.wider = join(first.wider, second)
		return first
	default:
		second.tighter = join(first, second.tighter)
		return second
	}
}
