package module

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Set assigns value to the field or element at path, as Go's = would, exported
// or not: a module to a child, a *grad.Parameter to a parameter, which is how
// two are tied, a *tensor.Tensor to a buffer, or nil to what is optional. Other
// places that held the old value keep it.
//
// It refuses a value of the wrong kind, and one that would give the model a
// fault. On an error m is as it was. To change a parameter's values and keep
// the parameter, use its own Set.
func Set(m Module, path string, value any) error {
	if err := set(m, path, value); err != nil {
		return fmt.Errorf("module: cannot set %q: %w", path, err)
	}
	return nil
}

func set(m Module, path string, value any) error {
	tree, n, err := walker.Find(m, path) // the tree may have faults: Set may be what mends them
	if err != nil {
		return err
	}
	if err := checkKind(n.Slot(), value); err != nil {
		return err
	}
	undo, err := tree.Assign(n, value)
	if err != nil {
		return err
	}
	if walker.SoundAt(m, path) {
		return nil
	}
	// Only the whole model, with the value and without it, tells new faults from old.
	after := walker.Walk(m).Faults()
	undo()
	known := walker.Walk(m).Faults()
	slices.Sort(known)
	faults := slices.DeleteFunc(after, func(fault string) bool {
		_, old := slices.BinarySearch(known, fault)
		return old
	})
	if len(faults) > 0 {
		return fmt.Errorf("afterwards %s", strings.Join(faults, "; "))
	}
	_, err = tree.Assign(n, value)
	return err
}

// checkKind also guards slots of interface type, which Go's types would not.
func checkKind(slot reflectreg.Kind, value any) error {
	_, isTensor := value.(*tensor.Tensor)
	_, isParameter := value.(*grad.Parameter)
	switch {
	case slot == reflectreg.Parameter && isTensor:
		return errors.New("it is a parameter, and a tensor in its place would never be trained; " +
			"copy the values in with Parameter.Set, wrap a tensor that has no history in grad.NewParameter, " +
			`derive it in each pass with module.Parametrize, or make the field a tensor tagged nn:"buffer"`)
	case slot == reflectreg.Buffer && isParameter:
		return errors.New("it is a buffer, and a parameter in its place would never be trained; " +
			"pass the parameter's Stored().Detach().Clone(), or make the field a *grad.Parameter")
	case slot == reflectreg.Parameter && !isParameter && value != nil:
		return fmt.Errorf("it takes a *grad.Parameter, not a %T", value)
	case slot == reflectreg.Module && (isTensor || isParameter):
		return fmt.Errorf("it takes a module, not a %T", value)
	case isTensor && slot != reflectreg.Buffer:
		return errors.New(`it is not a buffer, so a tensor there would be neither moved nor saved; ` +
			`use a *tensor.Tensor field tagged nn:"buffer"`)
	}
	return nil
}
