package gguf

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/strut/strut/state/internal/stored"
)

var le = binary.LittleEndian

// A Value is a value of the header as the file has it: its kind, and then its bytes. So it passes
// from one file to another unchanged, and a vocabulary costs nothing until it is asked for.
type Value string

type kind uint32

const (
	uint32Kind  kind = 4
	int32Kind   kind = 5
	float32Kind kind = 6
	boolKind    kind = 7
	stringKind  kind = 8
	arrayKind   kind = 9
)

// numberTypes has the type of each kind that is a number.
var numberTypes = map[kind]stored.DType{
	0: stored.Uint8, 1: stored.Int8, 2: stored.Uint16, 3: stored.Int16,
	uint32Kind: stored.Uint32, int32Kind: stored.Int32, float32Kind: stored.Float32,
	boolKind: stored.Bool, 10: stored.Uint64, 11: stored.Int64, 12: stored.Float64,
}

// IsList reports whether v is an array.
func (v Value) IsList() bool { return kind(le.Uint32([]byte(v[:4]))) == arrayKind }

// elements takes a single value for a list of one.
func (v Value) elements() (of kind, count int, data string) {
	if !v.IsList() {
		return kind(le.Uint32([]byte(v[:4]))), 1, string(v[4:])
	}
	return kind(le.Uint32([]byte(v[4:8]))), int(le.Uint64([]byte(v[8:16]))), string(v[16:])
}

// Strings returns the elements, if they are strings.
func (v Value) Strings() ([]string, bool) {
	of, count, data := v.elements()
	if of != stringKind {
		return nil, false
	}
	all := make([]string, count)
	for i := range all {
		end := 8 + le.Uint64([]byte(data[:8]))
		all[i], data = data[8:end], data[end:]
	}
	return all, true
}

// Numbers returns the elements, if they are numbers or bools. A single float32 becomes the
// shortest decimal that rounds to it, so that 1e-5 comes back as it was set.
func (v Value) Numbers() ([]float64, bool) {
	of, count, data := v.elements()
	dtype, ok := numberTypes[of]
	if !ok {
		return nil, false
	}
	all, bytes, size := make([]float64, count), []byte(data), dtype.Size()
	for i := range all {
		all[i] = real(dtype.Number(bytes[i*size:]))
	}
	if of == float32Kind && !v.IsList() {
		all[0], _ = strconv.ParseFloat(strconv.FormatFloat(all[0], 'g', -1, 32), 64)
	}
	return all, true
}

// String returns a single value as text, and the length and type of a list.
func (v Value) String() string {
	switch of, count, data := v.elements(); {
	case v.IsList() && of == stringKind:
		return fmt.Sprintf("[%d strings]", count)
	case v.IsList():
		return fmt.Sprintf("[%d of %s]", count, numberTypes[of])
	case of == stringKind:
		return data[8:]
	case of == boolKind:
		return strconv.FormatBool(data[0] != 0)
	}
	numbers, _ := v.Numbers()
	if n := numbers[0]; n == math.Trunc(n) && math.Abs(n) < 1e20 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return fmt.Sprint(numbers[0])
}

// An Element is a Go type that is written as the GGUF type of the same name.
type Element interface {
	string | bool | uint32 | int32 | float32
}

// Single returns one value.
func Single[T Element](element T) Value {
	return Value(appendElement(le.AppendUint32(nil, uint32(kindOf[T]())), element))
}

// List returns an array.
func List[T Element](elements []T) Value {
	b := le.AppendUint32(le.AppendUint32(nil, uint32(arrayKind)), uint32(kindOf[T]()))
	b = le.AppendUint64(b, uint64(len(elements)))
	for _, element := range elements {
		b = appendElement(b, element)
	}
	return Value(b)
}

func kindOf[T Element]() kind {
	switch any(*new(T)).(type) {
	case string:
		return stringKind
	case bool:
		return boolKind
	case uint32:
		return uint32Kind
	case int32:
		return int32Kind
	}
	return float32Kind
}

func appendElement[T Element](b []byte, element T) []byte {
	if text, ok := any(element).(string); ok {
		return append(le.AppendUint64(b, uint64(len(text))), text...)
	}
	b, _ = binary.Append(b, le, element) // the other types have a fixed size
	return b
}
