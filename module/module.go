package module

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/strut/strut/reflectreg"
)

// Base makes the struct that embeds it a [Module]. The zero Base is ready for
// use, and in training mode.
//
// A module must not be copied: the copy would share its parameters and lose
// its updates to buffers. go vet reports one. For a real copy, use [Clone].
type Base struct {
	_       noCopy
	mode    uint32 // used atomically
	watched uint32 // used atomically
	lazy    atomic.Pointer[lazy]
}

// noCopy has the methods of a lock, so that go vet reports a copy of a module.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

func (b *Base) base() *Base { return b }

// A Module is a pointer to a struct that embeds [Base]. It has no Forward in
// this interface, so that each module takes and returns what suits it.
type Module interface{ base() *Base }

var walker = reflectreg.NewWalker[Module, Base]()

// Register returns m, or panics with the error of [Validate]. A constructor
// ends in it, so that a mistake fails where the model is built.
func Register[M Module](m M) M {
	sound(walker.Walk(m))
	return m
}

// Validate returns one error that lists every fault of m by path, or nil. The
// faults are: nil where the field is not optional; an unknown or misspelt tag;
// a tag on the wrong type; two fields with one key; a cycle of modules; and
// state that a walk cannot reach or set, such as a layer in a channel.
func Validate(m Module) error {
	return faultsOf(walker.Walk(m))
}

func faultsOf(tree *reflectreg.Tree) error {
	if err := tree.Err(); err != nil {
		return fmt.Errorf("module: %w", err)
	}
	locateBuffers(tree)
	return nil
}

// sound returns a tree that has no faults, for functions with no error to return.
func sound(tree *reflectreg.Tree) *reflectreg.Tree {
	if err := faultsOf(tree); err != nil {
		panic(err)
	}
	return tree
}

// found passes on what the walker found at a path, unless it met a fault on the way.
func found(
	tree *reflectreg.Tree, n *reflectreg.Node, err error,
) (*reflectreg.Tree, *reflectreg.Node, error) {
	if err := cmp.Or(tree.Err(), err); err != nil {
		return nil, nil, fmt.Errorf("module: %w", err)
	}
	return tree, n, nil
}

func baseOf(n *reflectreg.Node) *Base { return n.Value().(Module).base() }

// describe says what stands at a node, for messages.
func describe(n *reflectreg.Node) string {
	switch n.Kind() {
	case reflectreg.Parameter:
		return "a parameter"
	case reflectreg.Buffer:
		return "a buffer"
	case reflectreg.Empty:
		return "nil"
	default:
		return fmt.Sprintf("a %T", n.Value())
	}
}
