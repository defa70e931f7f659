package onnxpb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// MostNesting is how deep graphs may lie in graphs.
	MostNesting = 32
	// A graph, a node and an attribute make one level, and a shape lies a few messages deeper.
	mostDepth = 3*MostNesting + 8
	// A message of two bytes takes hundreds in memory.
	mostMessages = 1 << 21
)

// ErrNoGraph is the error for a model without a graph.
var ErrNoGraph = errors.New("it has no graph: this is not an ONNX model, or it is cut short")

var errCutShort = errors.New("a field is longer than what holds it: the file is cut short or damaged")

// Decode reads a message from the first size bytes of r. Raw elements stay in r.
func Decode[M Model | Tensor](r io.ReaderAt, size int64) (*M, error) {
	d := &decoder{file: io.NewSectionReader(r, 0, size)}
	d.buffered = bufio.NewReader(d.file)
	message := new(M)
	if d.message(reflect.ValueOf(message).Elem(), size, 0); d.err != nil {
		return nil, fmt.Errorf("at byte %d: %w", d.at, d.err)
	}
	return message, nil
}

// A decoder reads nothing more after its first error.
type decoder struct {
	file     *io.SectionReader
	buffered *bufio.Reader
	at       int64
	messages int
	err      error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) bytes(count int64) []byte {
	if d.err != nil {
		return nil
	}
	read := make([]byte, count)
	_, d.err = io.ReadFull(d.buffered, read)
	d.at += count
	return read
}

// number reads a value of any wire type that has no length, which must end by end.
func (d *decoder) number(wire protowire.Type, end int64) (value uint64) {
	ahead, err := d.buffered.Peek(int(min(binary.MaxVarintLen64, end-d.at)))
	if d.fail(err); d.err != nil {
		return 0
	}
	var length int
	switch wire {
	case protowire.VarintType:
		value, length = protowire.ConsumeVarint(ahead)
	case protowire.Fixed64Type:
		value, length = protowire.ConsumeFixed64(ahead)
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, length = protowire.ConsumeFixed32(ahead)
		value = uint64(narrow)
	default:
		d.fail(fmt.Errorf("%d is no wire type: this is not an ONNX file, or it is damaged", wire))
	}
	if length < 0 {
		d.fail(errCutShort)
		return 0
	}
	_, _ = d.buffered.Discard(length) // they were just peeked at
	d.at += int64(length)
	return value
}

// length reads that of a field, which must end by end.
func (d *decoder) length(end int64) int64 {
	length := d.number(protowire.VarintType, end)
	if length > uint64(end-d.at) {
		d.fail(errCutShort)
		return 0
	}
	return int64(length)
}

func (d *decoder) message(m reflect.Value, end int64, depth int) {
	if d.messages++; d.messages > mostMessages {
		d.fail(fmt.Errorf("it has more than %d nodes, attributes and other parts", mostMessages))
	}
	if depth > mostDepth {
		d.fail(fmt.Errorf("graphs are nested more than %d deep", MostNesting))
	}
	fields := planOf(m.Type())
	for d.err == nil && d.at < end {
		start := d.at
		number, wire := protowire.DecodeTag(d.number(protowire.VarintType, end))
		if !number.IsValid() {
			d.fail(errors.New("a field has no number: this is not an ONNX file, or it is damaged"))
		} else if i := slices.Index(fields, number); i >= 0 {
			d.field(m.Field(i), wire, end, depth)
		} else {
			d.keep(m.Field(len(fields)).Addr().Interface().(*Unknown), start, wire, end)
		}
	}
}

func (d *decoder) keep(unknown *Unknown, start int64, wire protowire.Type, end int64) {
	if wire == protowire.BytesType {
		d.skip(d.length(end))
	} else {
		d.number(wire, end)
	}
	if d.err == nil {
		known := len(*unknown)
		*unknown = append(*unknown, make([]byte, d.at-start)...)
		_, d.err = d.file.ReadAt((*unknown)[known:], start)
	}
}

func (d *decoder) skip(count int64) {
	if d.at += count; count <= int64(d.buffered.Buffered()) {
		_, _ = d.buffered.Discard(int(count)) // they are buffered
	} else {
		d.buffered.Reset(io.NewSectionReader(d.file, d.at, d.file.Size()-d.at))
	}
}

func (d *decoder) field(v reflect.Value, wire protowire.Type, end int64, depth int) {
	own := wireTypeOf(v.Type())
	switch {
	case v.Kind() == reflect.Slice && wire == protowire.BytesType && own != wire: // packed numbers
		length := d.length(end)
		for end = d.at + length; d.err == nil && d.at < end; {
			d.field(v, own, end, depth)
		}
	case wire != own:
		d.fail(errors.New("a field has the wrong type: this is not an ONNX file, or it is damaged"))
	case v.Kind() == reflect.Slice:
		v.Grow(1)
		v.SetLen(v.Len() + 1)
		d.field(v.Index(v.Len()-1), wire, end, depth)
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		d.field(v.Elem(), wire, end, depth)
	case v.Kind() == reflect.Struct:
		length := d.length(end)
		d.message(v, d.at+length, depth+1)
	case v.Kind() == reflect.String:
		v.SetString(string(d.bytes(d.length(end))))
	case v.Kind() == reflect.Interface:
		length := d.length(end)
		v.Set(reflect.ValueOf(Section{io.NewSectionReader(d.file, d.at, length)}))
		d.skip(length)
	case v.Kind() == reflect.Float32:
		v.SetFloat(float64(math.Float32frombits(uint32(d.number(wire, end)))))
	case v.Kind() == reflect.Float64:
		v.SetFloat(math.Float64frombits(d.number(wire, end)))
	default:
		v.SetInt(int64(d.number(wire, end)))
	}
}
