package reflectreg

import (
	"reflect"
	"strconv"
	"strings"
)

// This file finds one place in a model without reading the rest of it. Each step of such a walk
// knows what is left of the path, and enters only the children whose names begin it. For
// "blocks.7.weight" the tree has four nodes: the model, blocks, 7 and weight. Embedded and inline
// fields have no name to compare, so they are always entered.

// A route limits a walk to one path.
type route struct {
	path  string
	under bool // also walk all that is under the path's end
}

// everything stands where a step would count the bytes of the path that are behind it.
const everything = -1

// after returns how much of the path is behind a child, given how much is behind its parent.
// ok is false if the child is not on the path.
func (r route) after(passed int32, name string) (_ int32, ok bool) {
	if name == "" {
		return passed, true
	}
	switch rest, matches := strings.CutPrefix(r.path[passed:], name); {
	case !matches || rest != "" && rest[0] != '.':
		return 0, false
	case rest == "" && r.under:
		return everything, true
	default:
		return int32(len(r.path) - len(strings.TrimPrefix(rest, "."))), true
	}
}

func (r route) start() int32 {
	if r.path == "" && r.under {
		return everything
	}
	return 0
}

// Find returns the node at a path, which may be any key of a tied value, in a tree of just the
// way there. So it costs about the path's length, and the tree has only the faults on the way.
// The empty path is the root's. There is a tree even with an error.
func (w *Walker) Find(model any, path string) (*Tree, *Node, error) {
	return w.find(model, route{path: path})
}

// FindWithContents is [Walker.Find] with a tree that also has all that is under the node.
func (w *Walker) FindWithContents(model any, path string) (*Tree, *Node, error) {
	return w.find(model, route{path, true})
}

func (w *Walker) find(model any, r route) (*Tree, *Node, error) {
	tree := w.walk(model, tracked, r)
	found, deepest := tree.search(r.path)
	if found != nil {
		return tree, found, nil
	}
	// The error names what there is instead.
	holder := strings.TrimSuffix(strings.TrimSuffix(r.path, deepest.rest), ".")
	tree = w.walk(model, tracked, route{holder, true})
	found, err := tree.Find(r.path)
	return tree, found, err
}

// SoundAt reports whether the value at path, and the way to it, are free of faults. It costs about
// the path's length and the value's size. False is only a doubt, which [Walker.Walk] settles.
func (w *Walker) SoundAt(model any, path string) bool {
	tree := w.walk(model, tracked, route{path, true})
	if len(tree.faults) > 0 {
		return false
	}
	if !tree.mayClashOffPath {
		return true
	}
	// With dots in names, a key in the value can be that of something off the path: the value at
	// "a" may have a "w" while a map beside it has the entry "a.w". The way to
	// such a key shows both.
	for i := range tree.nodes {
		key := tree.Key(&tree.nodes[i])
		inValue := len(key) > len(path)
		if inValue && len(w.walk(model, tracked, route{key, true}).faults) > 0 {
			return false
		}
	}
	return true
}

// elementsOnPath returns the range of the one index that rest begins with, or an empty one.
func elementsOnPath(count int, rest string) (from, to int) {
	name, _, _ := strings.Cut(rest, ".")
	if i, err := strconv.Atoi(name); err == nil && 0 <= i && i < count {
		return i, i + 1
	}
	return 0, 0
}

// entriesOnPath tries each beginning of what is left of the path, since a key may have dots.
func entriesOnPath(m reflect.Value, rest string) (entries []entry) {
	for end := 1; end <= len(rest); end++ {
		if end < len(rest) && rest[end] != '.' {
			continue
		}
		if key, ok := parseKey(m.Type().Key(), rest[:end]); ok {
			if value := m.MapIndex(key); value.IsValid() {
				entries = append(entries, entry{key, value})
			}
		}
	}
	return entries
}

// parseKey is the inverse of keyName.
func parseKey(typ reflect.Type, name string) (key reflect.Value, ok bool) {
	// A name that is no such number, or not in its usual spelling, fails the last comparison.
	switch key = reflect.New(typ).Elem(); {
	case key.CanInt():
		number, _ := strconv.ParseInt(name, 10, 64)
		key.SetInt(number)
	case key.CanUint():
		number, _ := strconv.ParseUint(name, 10, 64)
		key.SetUint(number)
	default:
		key.SetString(name)
	}
	return key, keyName(key) == name
}
