package module

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Parameters yields every parameter of m once, frozen ones too, under its first
// key. The order is fixed: fields as declared, elements by index, map entries
// by key. Like the other listings, it reads the model when a loop over it starts.
func Parameters(m Module) iter.Seq2[string, *grad.Parameter] {
	return list(m, reflectreg.Parameter, (*reflectreg.Node).Parameter)
}

// Buffers yields every buffer of m once, transient ones too.
func Buffers(m Module) iter.Seq2[string, *tensor.Tensor] {
	return list(m, reflectreg.Buffer, (*reflectreg.Node).Tensor)
}

// Streams yields every random stream of m once: each [*tensor.Generator] that
// it holds. A training checkpoint saves them, and a state dict does not.
func Streams(m Module) iter.Seq2[string, *tensor.Generator] {
	return list(m, reflectreg.Stream, func(n *reflectreg.Node) *tensor.Generator {
		return n.Value().(*tensor.Generator)
	})
}

func list[T any](
	m Module, kind reflectreg.Kind, value func(*reflectreg.Node) T,
) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for key, n := range sized(walker.Walk(m)).Keyed(kind) {
			if !yield(key, value(n)) {
				return
			}
		}
	}
}

// Modules yields m, under the empty key, and then every module in it once. A
// parametrization that is a module has its parameter's key. An embedded or
// inline module counts as part of the one around it.
func Modules(m Module) iter.Seq2[string, Module] {
	return func(yield func(string, Module) bool) {
		for key, n := range sound(walker.Walk(m)).Keyed(reflectreg.Module) {
			if !n.Merged() && !yield(key, n.Value().(Module)) {
				return
			}
		}
	}
}

// Children yields, once each, the modules that m holds itself or in containers,
// and not those inside them.
func Children(m Module) iter.Seq2[string, Module] {
	return func(yield func(string, Module) bool) {
		tree := sound(walker.Walk(m))
		listed := map[*reflectreg.Node]bool{}
		more := true
		tree.Descend(tree.Root(), func(key []byte, n *reflectreg.Node) bool {
			isChild := n.Kind() == reflectreg.Module && !n.Merged()
			if more && isChild && !listed[tree.First(n)] {
				listed[tree.First(n)] = true
				more = yield(string(key), n.Value().(Module))
			}
			return more && !isChild && n.Kind() != reflectreg.Parameter
		})
	}
}

// Lookup returns what stands at path in m as a T: a *grad.Parameter, a buffer's
// *tensor.Tensor, a [Module] or a layer's own type. Any key of a tied value
// will do, and the empty path is m. It reads only the way to the value.
func Lookup[T any](m Module, path string) (T, error) {
	var none T
	_, n, err := found(walker.Find(m, path))
	if err != nil {
		return none, err
	}
	value, ok := n.Value().(T)
	if !ok {
		return none, fmt.Errorf("module: %q is %s, not a %s", path, describe(n), reflect.TypeFor[T]())
	}
	return value, nil
}

// An Entry is a parameter or a buffer, with all its keys.
type Entry struct {
	// Keys has the first key first, and more than one if the entry is tied.
	Keys []string
	// Tensor is the buffer, or the parameter's stored tensor.
	Tensor *tensor.Tensor
	// Parameter is nil for a buffer.
	Parameter *grad.Parameter
	// Transient marks a buffer that is not to be saved. One that is transient in
	// only some of its places is saved, and Keys has only the others.
	Transient bool
}

// Entries returns the parameters and buffers of m in order, each once. It is
// what code that saves, loads or sends a model needs.
func Entries(m Module) ([]Entry, error) {
	tree := walker.Walk(m)
	if err := cmp.Or(faultsOf(tree), lazinessOf(tree)); err != nil {
		return nil, err
	}
	var entries []Entry
	var clash error
	index := map[*reflectreg.Node]int{}
	owners := map[string]*reflectreg.Node{}
	err := tree.EveryKey(func(key string, n *reflectreg.Node) {
		first := tree.First(n)
		if owner, taken := owners[key]; taken { // only through a tied struct that is embedded or inline
			if owner != first {
				clash = fmt.Errorf("module: %q and %q both have the key %q",
					tree.Key(owner), tree.Key(first), key)
			}
			return
		}
		owners[key] = first
		if _, ok := index[first]; !ok {
			index[first] = len(entries)
			entries = append(entries, newEntry(n))
		}
		switch entry := &entries[index[first]]; {
		case entry.Transient == n.Transient():
			entry.Keys = append(entry.Keys, key)
		case entry.Transient:
			entry.Keys, entry.Transient = []string{key}, false
		}
	})
	if err != nil {
		return nil, fmt.Errorf("module: %w", err)
	}
	if clash != nil {
		return nil, clash
	}
	return entries, nil
}

func newEntry(n *reflectreg.Node) Entry {
	entry := Entry{Tensor: tensorOf(n), Transient: n.Transient()}
	if n.Kind() == reflectreg.Parameter {
		entry.Parameter = n.Parameter()
	}
	return entry
}

// tensorOf returns the tensor of a parameter, buffer or untracked node.
func tensorOf(n *reflectreg.Node) *tensor.Tensor {
	if n.Kind() == reflectreg.Parameter {
		return n.Parameter().Stored()
	}
	return n.Tensor()
}
