package optim

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An Option sets a hyperparameter. A constructor refuses one that its algorithm
// does not have.
type Option struct {
	key   *settingKey
	value any // of the type that its setting has
}

// A setting is something that an option can change, with values of type T. Settings are told
// apart by the address of their key. The name serves messages and saved state.
type setting[T any] struct{ key *settingKey }

type settingKey struct{ name string }

func newSetting[T any](name string) setting[T] { return setting[T]{&settingKey{name}} }

func (s setting[T]) option(value T) Option { return Option{s.key, value} }

// into accepts the option of s, and makes field the place of its value.
func (s setting[T]) into(field *T) destination {
	return destination{
		key:   s.key,
		store: func(value any) { *field = value.(T) },
		load:  func() any { return *field },
	}
}

// appendTo is into for an option that may be given many times.
func (s setting[T]) appendTo(list *[]T) destination {
	return destination{
		key:   s.key,
		store: func(value any) { *list = append(*list, value.(T)) },
		load:  func() any { return *list },
	}
}

// A destination is an accepted setting and the place of its value.
type destination struct {
	key   *settingKey
	store func(value any)
	load  func() any
}

// readOptions stores the value of each option, and refuses any that is not accepted.
func readOptions(opts []Option, accepted []destination) error {
	invalid := func(v float64) bool { return !(v >= 0) || math.IsInf(v, 0) }
	for _, opt := range opts {
		if numbers := numbersIn(opt.value); slices.ContainsFunc(numbers, invalid) {
			return fmt.Errorf("%s%v must be finite and not negative", opt.key.name, numbers)
		}
		i := slices.IndexFunc(accepted, func(d destination) bool { return d.key == opt.key })
		if i < 0 {
			return notAccepted(opt, accepted)
		}
		accepted[i].store(opt.value)
	}
	return nil
}

func notAccepted(opt Option, accepted []destination) error {
	name := "the zero Option"
	if opt.key != nil {
		name = opt.key.name
	}
	var names []string
	for _, d := range accepted {
		names = append(names, d.key.name)
	}
	return fmt.Errorf("%s is no option here; there are %s", name, strings.Join(names, ", "))
}

// numbersIn returns the numbers that a setting's value consists of, if it is numeric.
func numbersIn(value any) []float64 {
	switch v := value.(type) {
	case int:
		return []float64{float64(v)}
	case float64:
		return []float64{v}
	case [2]float64:
		return v[:]
	}
	return nil
}

// textOf returns a setting's value as saved state records it.
func textOf(value any) string {
	numbers := numbersIn(value)
	if numbers == nil {
		return fmt.Sprint(value)
	}
	var texts []string
	for _, v := range numbers { // Twelve digits leave out what rounding does to a ratio.
		texts = append(texts, strconv.FormatFloat(v, 'g', 12, 64))
	}
	return strings.Join(texts, ", ")
}
