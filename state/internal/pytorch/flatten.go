package pytorch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/state/internal/pickle"
	"github.com/strut/strut/state/internal/stored"
)

// A pickle can name one container many times over, so the walk has a budget, in about the bytes that it allocates.
const (
	budgetFloor = 16 << 20
	budgetRatio = 16
	visitCost   = 8
	entryCost   = 256
)

// flattener walks a saved value and names each tensor by the keys and positions that lead to it.
type flattener struct {
	contents stored.Contents
	find     func(key string) *stored.Storage
	path     []byte // each step with a dot before it
	depth    int
	open     map[*pickle.Object]bool // the containers on the path, to cut cycles
	budget   int64
}

func flatten(root pickle.Value, pickleSize int64, find func(key string) *stored.Storage) (*stored.Contents, error) {
	f := &flattener{find: find, open: map[*pickle.Object]bool{}, budget: budgetFloor + budgetRatio*pickleSize}
	return &f.contents, f.visit(root)
}

func (f *flattener) key(whenBare string) string {
	f.budget -= entryCost + int64(len(f.path))
	if len(f.path) == 0 {
		return whenBare
	}
	return string(f.path[1:])
}

func (f *flattener) spend(cost int64) error {
	if f.budget -= cost; f.budget < 0 {
		return fmt.Errorf("the pickle's containers expand past the limit of %d times its size", budgetRatio)
	}
	return nil
}

func (f *flattener) visit(v pickle.Value) error {
	if err := f.spend(visitCost); err != nil {
		return err
	}
	if f.depth > stored.MaxNesting {
		return fmt.Errorf("the pickle's nesting is over the limit of %d levels", stored.MaxNesting)
	}
	f.depth++
	defer func() { f.depth-- }()
	switch v := v.(type) {
	case pickle.Tuple:
		return f.items(v)
	case *stored.Tensor:
		f.add(v)
	case *pickle.Persistent:
		f.leaveInert("storage")
	case *pickle.Object:
		if !f.open[v] {
			f.open[v] = true
			defer delete(f.open, v)
			return f.object(v)
		}
	}
	return nil
}

func (f *flattener) object(o *pickle.Object) error {
	if o.Call != nil {
		class, args := unwrap(o.Call)
		switch parts := partsOf(class, args); {
		case class == rebuildV1 || class == rebuildV2 || class == rebuildV3:
			return f.tensor(class, args)
		case parts != nil:
			return f.entries(parts)
		case class == orderedDict || len(o.Items)+len(o.Entries) > 0:
		case strings.HasPrefix(string(class), "__torch__."): // A TorchScript module's state is its attributes.
			return f.visit(o.Call.State)
		case f.attribute(o, "_modules") != nil:
			return f.module(o)
		default:
			return f.instance(o.Call, cmp.Or(string(class), "object"))
		}
	}
	return cmp.Or(f.items(o.Items), f.entries(entriesOf(o)))
}

func (f *flattener) tensor(rebuild pickle.Global, args pickle.Tuple) error {
	t, err := parseTensor(rebuild, args, f.find)
	if kind, ok := errors.AsType[unreadable](err); ok {
		f.leaveInert(string(kind))
		return nil
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", f.key("tensor"), err)
	}
	f.add(t)
	return nil
}

func (f *flattener) add(t *stored.Tensor) {
	t.Key = f.key("tensor")
	f.budget -= visitCost * int64(len(t.Shape)+len(t.Strides))
	f.contents.Tensors = append(f.contents.Tensors, t)
}

// instance reads a named tuple of tensors as the tuple that it is, and leaves any other object inert.
func (f *flattener) instance(c *pickle.Call, class string) error {
	var fields pickle.Tuple
	if c.New && c.State == nil {
		fields = c.Args
	} else if strings.HasPrefix(class, "torch.return_types.") && len(c.Args) > 0 {
		fields, _ = c.Args[0].(pickle.Tuple)
	}
	tensors, inert := len(f.contents.Tensors), len(f.contents.Inert)
	err := f.items(fields)
	if len(f.contents.Tensors) == tensors {
		f.contents.Inert = f.contents.Inert[:inert]
		f.leaveInert(class)
	}
	return err
}

// stateAttributes hold an nn.Module's state dict.
var stateAttributes = []string{"_parameters", "_buffers", "_modules"}

// module gives a whole pickled nn.Module the keys of its state dict.
func (f *flattener) module(o *pickle.Object) error {
	transient := map[string]bool{}
	if set := f.attribute(o, "_non_persistent_buffers_set"); set != nil {
		names := slices.Concat(set.Items, firstArgument(set))
		f.budget -= entryCost * int64(len(names))
		for _, name := range names {
			transient[step(name)] = true
		}
	}
	for _, kind := range stateAttributes {
		members := slices.DeleteFunc(slices.Clone(entriesOf(f.attribute(o, kind))), func(e pickle.Entry) bool {
			return transient[step(e.Key)]
		})
		if err := f.entries(members); err != nil {
			return err
		}
	}
	return f.leaveAttributes(o)
}

// leaveAttributes lists what else in a module holds tensors, such as a quantized layer's packed weights.
func (f *flattener) leaveAttributes(o *pickle.Object) error {
	parent := len(f.path)
	for _, e := range attributesOf(o) {
		if err := f.spend(1); err != nil {
			return err
		}
		name, _ := e.Key.(string)
		// A recurrent layer's _flat_weights are its parameters again.
		if e.Stores && !slices.Contains(stateAttributes, name) && name != "_flat_weights" {
			f.path = append(append(f.path, '.'), name...)
			f.leaveInert("attribute that is no parameter or buffer")
			f.path = f.path[:parent]
		}
	}
	return nil
}

func attributesOf(o *pickle.Object) []pickle.Entry {
	state, _ := o.Call.State.(*pickle.Object)
	return entriesOf(state)
}

func (f *flattener) attribute(o *pickle.Object, name string) *pickle.Object {
	for _, e := range attributesOf(o) {
		if f.budget--; e.Key == pickle.Value(name) {
			value, _ := e.Value.(*pickle.Object)
			return value
		}
	}
	return nil
}

func (f *flattener) leaveInert(kind string) {
	f.contents.Inert = append(f.contents.Inert, stored.Inert{Key: f.key("object"), Kind: kind})
}

func (f *flattener) items(items []pickle.Value) error {
	position := 0
	for _, item := range items {
		if err := f.descend(int64(position), position, item); err != nil {
			return err
		}
		position += membersIn(item)
	}
	return nil
}

func (f *flattener) entries(entries []pickle.Entry) error {
	position := 0
	for _, e := range entries {
		if err := f.descend(e.Key, position, e.Value); err != nil {
			return err
		}
		position += membersIn(e.Value)
	}
	return nil
}

// membersIn returns how many of a container's members v stands for.
func membersIn(v pickle.Value) int {
	if run, ok := v.(*pickle.Dropped); ok {
		return run.Count
	}
	return 1
}

func (f *flattener) descend(key pickle.Value, position int, v pickle.Value) error {
	parent := len(f.path)
	switch v.(type) {
	case pickle.Tuple, *pickle.Object, *pickle.Persistent, *stored.Tensor: // Nothing else needs a name.
		name := step(key)
		if !isSpelled(key) {
			name += strconv.Itoa(position) // Two such keys must not become one.
			f.budget -= entryCost * int64(strings.Count(name, unspelled))
		}
		f.path = append(append(f.path, '.'), name...)
		f.budget -= int64(len(f.path) - parent)
	}
	err := f.visit(v)
	f.path = f.path[:parent]
	return err
}

// entriesOf returns a dict's items. Python 2 passes an OrderedDict's to its constructor, as a list of pairs.
func entriesOf(o *pickle.Object) []pickle.Entry {
	if o == nil {
		return nil
	}
	if o.Class() != orderedDict || len(o.Entries) > 0 {
		return o.Entries
	}
	for _, item := range firstArgument(o) {
		pair, _ := item.(pickle.Tuple)
		if list, ok := item.(*pickle.Object); ok {
			pair = list.Items
		}
		if len(pair) == 2 {
			o.Entries = append(o.Entries, pickle.Entry{Key: pair[0], Value: pair[1]})
		}
	}
	o.Call.Args = nil // read once, however often the pickle names this dict
	return o.Entries
}

// firstArgument returns the items of the list that o's constructor was to be given.
func firstArgument(o *pickle.Object) []pickle.Value {
	if o.Call != nil && len(o.Call.Args) > 0 {
		if list, ok := o.Call.Args[0].(*pickle.Object); ok {
			return list.Items
		}
	}
	return nil
}
