package reflectreg

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/internal/nntag"
)

// A fault names nodes, not keys: a key is not final until the walk ends.
type fault struct {
	node    int32
	problem string
	other   int32 // if not negative, the node whose key fills the problem's %s
}

func (t *Tree) report(n *Node, problem string) {
	t.faults = append(t.faults, fault{n.index, problem, -1})
}

// Err returns one error that lists every fault by path, or nil.
func (t *Tree) Err() error {
	if len(t.faults) == 0 {
		return nil
	}
	faults := t.Faults()
	switch {
	case t.Root().kind == Empty:
		return errors.New("the model is nil")
	case len(faults) == 1:
		return fmt.Errorf("%s has a fault: %s", t.Root().plan.typ, faults[0])
	}
	return fmt.Errorf("%s has %d faults:\n\t%s",
		t.Root().plan.typ, len(faults), strings.Join(faults, "\n\t"))
}

// Faults returns one line for each fault, in the tree's order.
func (t *Tree) Faults() []string {
	var lines []string
	inOrder := slices.SortedStableFunc(slices.Values(t.faults), func(a, b fault) int {
		return int(a.node - b.node)
	})
	for _, f := range inOrder {
		if f.other >= 0 {
			f.problem = fmt.Sprintf(f.problem, t.place(&t.nodes[f.other]))
		}
		lines = append(lines, t.place(&t.nodes[f.node])+": "+f.problem)
	}
	return lines
}

// place names a node by its key and by the Go field to edit.
func (t *Tree) place(n *Node) string {
	key := nntag.Printable(t.Key(n))
	switch {
	case n.slot.field == noField && key == "":
		return "the model"
	case n.slot.field == noField:
		return key
	case key == "":
		return n.slot.field.String()
	}
	return fmt.Sprintf("%s (%s)", key, n.slot.field)
}

// check reports what is wrong with a node in itself, and whether it can be entered.
func (k *walk) check(n *Node) (enter bool) {
	needsPointer := n.plan.kind == Parameter || n.plan.kind == Stream
	needsKey := n.kind == Parameter || n.kind == Buffer || n.kind == Stream
	switch {
	case n.kind == Empty:
		if n.required() {
			k.report(n, n.nilProblem())
		}
	case n.plan.sealed:
		if k.hidesState(n) {
			k.report(n, sealedProblem(n.plan.typ))
		}
	case needsPointer && !n.byPointer:
		k.report(n, fmt.Sprintf("a %[1]s is held by value; hold a *%[1]s", n.plan.typ))
	case n.kind == Parameter && reflect.ValueOf(n.Parameter()).Elem().IsZero():
		k.report(n, "the parameter has no tensor; make it with grad.NewParameter")
		n.kind = Empty
	case n.plan.ownsBase && n.isCopy() && !k.inCopiedModule(n):
		k.report(n, fmt.Sprintf("the module %[1]s is held by value in a map or interface, "+
			"where it cannot be changed; hold a *%[1]s", n.plan.typ))
		return true
	case needsKey && n.slot.inline && !k.underVariable(n):
		k.report(n, fmt.Sprintf("a *%s cannot be inline: it would have no key", n.plan.typ))
	default:
		return n.plan.holds != 0
	}
	return false
}

func (k *walk) underVariable(n *Node) bool { return n.slot.parent >= 0 && k.Parent(n).isVariable() }

// inCopiedModule reports whether n is a part of a module that was reported as held by value.
func (k *walk) inCopiedModule(n *Node) bool {
	for n.slot.copied && !n.isBoxed() && !k.isMapEntry(n) {
		if n = k.Parent(n); n.plan.ownsBase {
			return true
		}
	}
	return false
}

// required reports whether a nil in this place is a fault.
func (n *Node) required() bool {
	f, typ := n.slot.field, n.plan.typ
	if f.optional && !n.Attached() {
		return false
	}
	isModel := n.slot.parent < 0
	meantForState := n.plan.holds.any(holdsState) || f.buffer
	// In a module any interface is taken to be a layer's, except such as error and io.Writer.
	meantForLayer := n.plan.walkAs == reflect.Interface && f.inModule &&
		typ != reflect.TypeFor[error]() && !nntag.Standard(typ.PkgPath())
	return isModel || meantForState || meantForLayer
}

func (n *Node) nilProblem() string {
	if n.slot.field == noField || n.slot.field.tag.Optional || n.Attached() {
		return "is nil"
	}
	optional := n.slot.field.tag
	optional.Optional = true
	return fmt.Sprintf("is nil; set it, or tag the field nn:%q", optional)
}

// hidesState goes by the type of a sealed container, and where that does not
// tell, by the types of the values in it.
func (k *walk) hidesState(n *Node) (found bool) {
	const state = holdsState | holdsStream
	if n.plan.holds.any(state) || n.slot.field.buffer && n.slot.field.fault == "" {
		return true
	}
	if !n.plan.holds.any(holdsUnknown) {
		return false
	}
	probe := func(key, value any) bool {
		for _, v := range []any{key, value} {
			found = found || v != nil && k.walker.planFor(reflect.TypeOf(v)).holds.any(state)
		}
		return !found
	}
	switch container := n.reflected().Addr().Interface().(type) {
	case *sync.Map:
		container.Range(probe)
	case *atomic.Value:
		probe(nil, container.Load())
	default:
		for key, value := range n.reflected().Seq2() {
			probe(key.Interface(), value.Interface())
		}
	}
	return found
}

func sealedProblem(typ reflect.Type) string {
	container := "this container"
	switch {
	case redefinesParameter(typ):
		return fmt.Sprintf("%s is defined from grad.Parameter, so it would not be trained; "+
			"embed a *grad.Parameter in it instead", typ)
	case typ.Kind() == reflect.Chan:
		container = "a channel"
	case typ.Kind() == reflect.Map:
		container = "a map whose keys are neither strings nor integers"
	case typ.PkgPath() == "sync/atomic":
		container = "an atomic pointer or value"
	}
	return fmt.Sprintf(`%s holds state, and a walk cannot reach into %s; `+
		`keep the state in a plain field, or tag the field nn:"ignore"`, typ, container)
}
