package onnxpb

import (
	"io"
	"reflect"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Blob is bytes that need not be in memory. Decode gives a [Section].
type Blob interface {
	Size() int64
	io.WriterTo
}

// A Section is a part of the file that was decoded.
type Section struct{ *io.SectionReader }

// Reader returns a reader at the start of s.
func (s Section) Reader() io.Reader { return io.NewSectionReader(s, 0, s.Size()) }

// WriteTo copies s to w.
func (s Section) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, s.Reader()) }

// A plan has the field number of each field of a struct but the last, which is Unknown.
type plan []protowire.Number

var plans sync.Map

func planOf(message reflect.Type) plan {
	if known, ok := plans.Load(message); ok {
		return known.(plan)
	}
	p := make(plan, message.NumField()-1)
	for i := range p {
		number, _ := strconv.Atoi(message.Field(i).Tag.Get("pb"))
		p[i] = protowire.Number(number)
	}
	plans.Store(message, p)
	return p
}

func wireTypeOf(t reflect.Type) protowire.Type {
	switch t.Kind() {
	case reflect.Slice, reflect.Pointer:
		return wireTypeOf(t.Elem())
	case reflect.Int32, reflect.Int64:
		return protowire.VarintType
	case reflect.Float32:
		return protowire.Fixed32Type
	case reflect.Float64:
		return protowire.Fixed64Type
	default:
		return protowire.BytesType
	}
}
