package replay

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/strut/strut/tensor"
)

// arguments are those of one step. The step fails if its binding leaves one unread.
type arguments struct {
	*program
	given map[string]any
	read  map[string]bool
	inner []*arguments
}

func (p *program) arguments(given map[string]any) *arguments {
	return &arguments{program: p, given: given, read: map[string]bool{}}
}

// nested reads keyword arguments, such as a constructor's.
func (a *arguments) nested(name string) *arguments {
	inner := a.arguments(as[map[string]any](a.raw(name)))
	a.inner = append(a.inner, inner)
	return inner
}

func (a *arguments) unread() (names []string) {
	for name := range a.given {
		if !a.read[name] {
			names = append(names, name)
		}
	}
	for _, inner := range a.inner {
		names = append(names, inner.unread()...)
	}
	return names
}

// raw gives nil for None, and for an argument that was left out.
func (a *arguments) raw(name string) any {
	a.read[name] = true
	return a.given[name]
}

func (a *arguments) isNone(name string) bool { return a.raw(name) == nil }

func (a *arguments) isList(name string) bool {
	_, ok := a.raw(name).([]any)
	return ok
}

func (a *arguments) isTensor(name string) bool {
	ref, _ := a.raw(name).(string)
	return strings.HasPrefix(ref, "$")
}

// isInteger tells 2 from 2.0, which PyTorch promotes differently.
func (a *arguments) isInteger(name string) bool {
	_, isBool := a.raw(name).(bool)
	number, isNumber := a.raw(name).(json.Number)
	return isBool || isNumber && !strings.ContainsAny(number.String(), ".eE")
}

// int reads a number, or a tensor that holds one.
func (a *arguments) int(name string) int {
	if a.isTensor(name) {
		return int(a.tensor(name).Item())
	}
	return asInt(a.raw(name))
}

func (a *arguments) float(name string) float64 { return asFloat(a.raw(name)) }
func (a *arguments) text(name string) string   { return as[string](a.raw(name)) }

func (a *arguments) flag(name string) bool { return a.flagOr(name, false) }

func (a *arguments) flagOr(name string, otherwise bool) bool {
	if a.isNone(name) {
		return otherwise
	}
	return a.int(name) != 0
}

func (a *arguments) intOr(name string, otherwise int) int {
	if a.isNone(name) {
		return otherwise
	}
	return a.int(name)
}

func (a *arguments) floatOr(name string, otherwise float64) float64 {
	if a.isNone(name) {
		return otherwise
	}
	return a.float(name)
}

// ints reads a list, a single number or None.
func (a *arguments) ints(name string) []int {
	switch {
	case a.isNone(name):
		return nil
	case a.isList(name):
		return each(as[[]any](a.raw(name)), asInt)
	}
	return []int{a.int(name)}
}

func (a *arguments) input() *tensor.Tensor { return a.tensor("input") }

// tensor gives nil for None.
func (a *arguments) tensor(name string) *tensor.Tensor { return a.tensorAt(a.raw(name)) }

func (a *arguments) tensorAt(ref any) *tensor.Tensor {
	if ref == nil {
		return nil
	}
	return value[*tensor.Tensor](a.program, ref)
}

// tensors reads a list or a single tensor.
func (a *arguments) tensors(name string) []*tensor.Tensor {
	if !a.isList(name) {
		return tensors(a.tensor(name))
	}
	return each(as[[]any](a.raw(name)), a.tensorAt)
}

// operand reads a tensor, or turns a number into one that promotes beside other as
// a Python number does.
func (a *arguments) operand(name string, other *tensor.Tensor) *tensor.Tensor {
	dtype := other.DType()
	_, isBool := a.raw(name).(bool)
	switch {
	case a.isTensor(name):
		return a.tensor(name)
	case dtype.IsFloat() || dtype.IsComplex():
		return other.Factory().Full(a.float(name))
	case !a.isInteger(name):
		return tensor.Factory{Device: a.device}.Full(a.float(name))
	case dtype == tensor.Bool && !isBool:
		dtype = tensor.Int64
	}
	return tensor.Scalar(asInt64(a.raw(name))).To(dtype).ToDevice(a.device)
}

// isScalarFor reports whether a Scalar method of t treats the argument as PyTorch
// does. Go does not tell 2.0 from 2, nor hold every integer in a float64.
func (a *arguments) isScalarFor(name string, t *tensor.Tensor) bool {
	_, isBool := a.raw(name).(bool)
	return !a.isTensor(name) && (t.DType().IsFloat() || t.DType().IsComplex() ||
		!isBool && a.isInteger(name) && math.Abs(a.float(name)) < 1<<53)
}

// choice reads a name and returns what it stands for.
func choice[T any](a *arguments, name string, meanings map[string]T) T {
	meaning, ok := meanings[a.text(name)]
	if !ok {
		giveUp("unknown %s %q", name, a.text(name))
	}
	return meaning
}

func as[T any](v any) T {
	typed, ok := v.(T)
	if !ok {
		giveUp("%v is no %T", v, typed)
	}
	return typed
}

func digits(v any) string {
	switch v {
	case true:
		return "1"
	case false:
		return "0"
	case "nan", "inf", "-inf":
		return as[string](v)
	}
	return as[json.Number](v).String()
}

func asFloat(v any) float64 {
	f, err := strconv.ParseFloat(digits(v), 64)
	if err != nil {
		giveUp("%w", err)
	}
	return f
}

func asInt64(v any) int64 {
	n, err := strconv.ParseInt(digits(v), 10, 64)
	if err != nil {
		giveUp("%w", err)
	}
	return n
}

func asInt(v any) int { return int(asInt64(v)) }

func each[T any](values []any, convert func(any) T) []T {
	converted := make([]T, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}
