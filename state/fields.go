package state

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/strut/strut/state/internal/gguf"
)

// Fields are the typed metadata of a GGUF file, such as a model's sizes and its vocabulary.
type Fields map[string]Field

// A Field is a string, a number or a bool, or a list of one of those.
type Field struct{ value gguf.Value }

// Fields returns those of a GGUF file, and none for another format.
func (f *File) Fields() Fields {
	fields := make(Fields, len(f.contents.Fields))
	for key, value := range f.contents.Fields {
		fields[key] = Field{gguf.Value(value)}
	}
	return fields
}

// WithFields adds fields to a GGUF file. With another format it is an error.
func WithFields(fields Fields) SaveOption {
	return saveOption(func(s *settings) {
		if s.fields == nil {
			s.fields = Fields{}
		}
		maps.Copy(s.fields, fields)
	})
}

// NewField returns a field with the GGUF type of value's name.
func NewField[T string | bool | uint32 | int32 | float32](value T) Field {
	return Field{gguf.Single(value)}
}

// NewListField is [NewField] for a list.
func NewListField[T string | bool | uint32 | int32 | float32](values []T) Field {
	return Field{gguf.List(values)}
}

// IsList reports whether f is a list.
func (f Field) IsList() bool { return f.value != "" && f.value.IsList() }

// String returns a single value as text, and the length and type of a list.
func (f Field) String() string {
	if f.value == "" {
		return ""
	}
	return f.value.String()
}

// ReadField sets *into to the field of that key, and leaves it alone if there is none. A number or
// bool of any type will do for another that holds its value, but a list only for a list.
func ReadField[T string | bool | int | float64 | []string | []int | []float64](
	fields Fields, key string, into *T,
) error {
	value := fields[key].value
	if value == "" {
		return nil
	}
	var fits bool
	switch into := any(into).(type) {
	case *string:
		fits = readSingle(value, gguf.Value.Strings, into)
	case *bool:
		var n int
		if fits = readSingle(value, integers, &n); fits {
			*into = n != 0
		}
	case *int:
		fits = readSingle(value, integers, into)
	case *float64:
		fits = readSingle(value, gguf.Value.Numbers, into) && math.Abs(*into) <= math.MaxFloat64
	case *[]string:
		*into, fits = value.Strings()
		fits = fits && value.IsList()
	case *[]int:
		*into, fits = integers(value)
		fits = fits && value.IsList()
	case *[]float64:
		*into, fits = value.Numbers()
		fits = fits && value.IsList()
	}
	if !fits {
		return fmt.Errorf("the field %s is %.80q, and must be of type %T", key, value, *into)
	}
	return nil
}

func readSingle[T string | int | float64](
	value gguf.Value, elements func(gguf.Value) ([]T, bool), into *T,
) bool {
	if value.IsList() {
		return false
	}
	one, ok := elements(value)
	if ok {
		*into = one[0]
	}
	return ok
}

func integers(value gguf.Value) ([]int, bool) {
	numbers, ok := value.Numbers()
	isNoInt := func(n float64) bool {
		return n != math.Trunc(n) || math.Abs(n) > min(1<<53, math.MaxInt)
	}
	if !ok || slices.ContainsFunc(numbers, isNoInt) {
		return nil, false
	}
	all := make([]int, len(numbers))
	for i, n := range numbers {
		all[i] = int(n)
	}
	return all, true
}

// fieldsToWrite returns the values of a GGUF header. Metadata become strings, unless they only
// stand for the fields of the file that is being converted.
func (s *settings) fieldsToWrite(metadata map[string]string) (map[string]string, error) {
	all := map[string]string{}
	for key, text := range metadata {
		all[key] = string(gguf.Single(text))
	}
	for key, value := range s.inheritedFields {
		if _, replaced := s.metadata[key]; !replaced {
			all[key] = value
		}
	}
	for key, field := range s.fields {
		if field.value == "" {
			return nil, fmt.Errorf("the field %q has no value: make it with NewField", key)
		}
		all[key] = string(field.value)
	}
	return all, nil
}
