package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/strut/strut/tensor"
)

// ReadValue sets what into points to from one of a training checkpoint's values, and reads nothing else.
// It gives a program the sizes or the vocabulary that it needs to build the model.
func ReadValue(path, name string, into any) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Value(name, into)
}

// Value is [ReadValue] from an open file.
func (f *File) Value(name string, into any) error {
	if err := f.checkVersion(); err != nil {
		return wrap("read", f.name, err)
	}
	assign, err := f.stageValue(name, into, func(*json.Decoder) {})
	if err != nil {
		return wrap("read", f.name, err)
	}
	assign()
	return nil
}

// stageValue decodes a value afresh, so that nothing of the old one survives, and returns the function that sets it.
func (f *File) stageValue(name string, into any, configure func(*json.Decoder)) (func(), error) {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return nil, fmt.Errorf("value %q: it can only be read through a pointer, and this is a %T", name, into)
	}
	text, err := f.bytes(valuePrefix + name)
	if err != nil {
		return nil, fmt.Errorf("value %q: %w", name, err)
	}
	decoded := reflect.New(target.Type().Elem())
	decoder := json.NewDecoder(bytes.NewReader(text))
	configure(decoder)
	if err := decoder.Decode(decoded.Interface()); err != nil {
		return nil, fmt.Errorf("value %q: %w", name, err)
	}
	return func() { target.Elem().Set(decoded.Elem()) }, nil
}

func (f *File) bytes(key string) ([]byte, error) {
	t := f.byKey[key]
	if t == nil {
		return nil, errors.New("the checkpoint does not have it")
	}
	var data bytes.Buffer
	err := item{key: key, stored: t}.writeAs(&data, tensor.Dense)
	return data.Bytes(), err
}

// encodeValue refuses what JSON would change in silence.
func encodeValue(value any) ([]byte, error) {
	if value == nil {
		return nil, errors.New("it is nil")
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoded := reflect.New(reflect.TypeOf(value))
	if err := json.Unmarshal(text, decoded.Interface()); err != nil {
		return nil, err
	}
	if !sameValue(value, decoded.Elem().Interface()) {
		return nil, fmt.Errorf("this %T would not come back the same from JSON, which drops unexported fields, "+
			"turns a number in an interface into a float64, and replaces invalid UTF-8 in a string (use []byte)", value)
	}
	return text, nil
}

func isNil(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}
