package state

import (
	"testing"
	"time"
)

func TestSameValue(t *testing.T) {
	type node struct {
		at     time.Time
		list   []int
		byName map[string]any
		next   *node
	}
	now := time.Now()
	loop := func(n node) *node { n.next = &n; return &n }
	named := func(key string, value any) node { return node{byName: map[string]any{key: value}} }
	for i, c := range []struct {
		a, b any
		same bool
	}{
		{node{at: now}, node{at: now.Round(0)}, true},
		{node{list: []int{}, byName: map[string]any{}}, node{}, true},
		{loop(node{at: now}), loop(node{at: now.Round(0)}), true},
		{named("a", &now), named("a", new(now.UTC())), true},
		{node{at: now}, node{at: now.Add(1)}, false},
		{node{list: []int{1}}, node{list: []int{2}}, false},
		{node{list: []int{1}}, node{}, false},
		{node{}, named("a", nil), false},
		{named("a", 1), named("a", 1.0), false},
		{named("a", nil), named("b", nil), false},
		{node{next: &node{}}, node{}, false},
	} {
		if sameValue(c.a, c.b) != c.same {
			t.Errorf("pair %d: want %v", i, c.same)
		}
	}
}
