package onnxpb

import (
	"bufio"
	"io"
	"math"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// Encode writes a message. It copies no blob into memory.
func Encode[M Model | Tensor](w io.Writer, message *M) error {
	e := encoder{sizes: map[any]int64{}, out: bufio.NewWriter(w)}
	if e.message(reflect.ValueOf(message).Elem()); e.err != nil {
		return e.err
	}
	return e.out.Flush()
}

// Size returns the number of bytes that Encode writes.
func Size(model *Model) int64 {
	e := encoder{sizes: map[any]int64{}}
	return e.sizeOf(reflect.ValueOf(model).Elem())
}

// An encoder without an out only counts.
type encoder struct {
	out     *bufio.Writer
	sizes   map[any]int64 // of messages, by their address
	written int64
	err     error
}

func (e *encoder) write(bytes []byte) {
	if e.written += int64(len(bytes)); e.out != nil {
		_, _ = e.out.Write(bytes) // Flush gives the error
	}
}

func (e *encoder) sizeOf(m reflect.Value) int64 {
	address := m.Addr().Interface()
	if _, known := e.sizes[address]; !known {
		counter := encoder{sizes: e.sizes}
		counter.message(m)
		e.sizes[address] = counter.written
	}
	return e.sizes[address]
}

func (e *encoder) message(m reflect.Value) {
	fields := planOf(m.Type())
	for i, number := range fields {
		if v := m.Field(i); !v.IsZero() {
			e.field(number, v)
		}
	}
	e.write(m.Field(len(fields)).Bytes())
}

func (e *encoder) field(number protowire.Number, v reflect.Value) {
	tag := protowire.AppendTag(make([]byte, 0, 16), number, wireTypeOf(v.Type()))
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			e.field(number, v.Index(i))
		}
	case reflect.Pointer:
		e.field(number, v.Elem())
	case reflect.Struct:
		size := e.sizeOf(v)
		if e.write(protowire.AppendVarint(tag, uint64(size))); e.out == nil {
			e.written += size
		} else {
			e.message(v)
		}
	case reflect.Interface:
		blob := v.Interface().(Blob)
		e.write(protowire.AppendVarint(tag, uint64(blob.Size())))
		if e.written += blob.Size(); e.out != nil && e.err == nil {
			_, e.err = blob.WriteTo(e.out)
		}
	case reflect.String:
		e.write(protowire.AppendString(tag, v.String()))
	case reflect.Float32:
		e.write(protowire.AppendFixed32(tag, math.Float32bits(float32(v.Float()))))
	case reflect.Float64:
		e.write(protowire.AppendFixed64(tag, math.Float64bits(v.Float())))
	default:
		e.write(protowire.AppendVarint(tag, uint64(v.Int())))
	}
}
