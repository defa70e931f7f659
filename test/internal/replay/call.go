package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/tensor"
)

// Ops returns the names of the vocabulary in order.
func Ops() []string { return slices.Sorted(maps.Keys(bindings)) }

// Call runs one op on the CPU. Its args are decoded JSON, in which "$0" is the first of inputs.
func Call(op string, args map[string]any, inputs []T) (results []T, err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%v", thrown)
		}
	}()
	if bindings[op] == nil {
		return nil, fmt.Errorf("the vocabulary has no op %q", op)
	}
	p := &program{device: tensor.CPU, values: map[string]any{}}
	for i, t := range inputs {
		p.values[fmt.Sprint("$", i)] = t
	}
	a := p.arguments(args)
	for _, result := range listed(bindings[op](a)) {
		results = append(results, as[T](result))
	}
	if unread := a.unread(); len(unread) > 0 {
		return nil, fmt.Errorf("the binding ignores %v", unread)
	}
	return results, nil
}
