// Package stored describes the tensors in a file, whatever its format, and reads their bytes on demand.
package stored

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/strut/strut/internal/prim"
)

// The limits that all formats share. docs/files.md states them.
const (
	MaxHeaderBytes = 32 << 20
	MaxTensors     = 1 << 17 // in one file
	MaxNesting     = 200
	MaxRank        = 64
)

// MaxExpanded returns the bytes that the tensors of a file may fill.
func MaxExpanded(fileSize int64) int64 { return 64<<20 + 200*min(fileSize, 1<<50) }

// Contents is what a reader finds in a file.
type Contents struct {
	Tensors  []*Tensor
	Metadata map[string]string
	Inert    []Inert
	Fields   map[string]string // GGUF's typed metadata, each a gguf.Value
}

// Inert is something in a file that is not read as a tensor, such as an instance of a Python class.
type Inert struct {
	Key, Kind string
}

// Tensor is a strided view of a Storage.
type Tensor struct {
	Key     string
	DType   DType
	Shape   []int
	Strides []int // in elements; nil means row-major
	Offset  int64 // in elements
	Storage *Storage
	// Encoding, unless dense, is that of a whole row-major storage. DType is then what it decodes to.
	Encoding prim.Encoding
	// Negated and Conjugated are still to be applied to what is stored. The DType then has a sign bit.
	Negated, Conjugated bool

	size, span int64 // in bytes: of the elements, and from the first to the end of the last. Set by Validate.
}

// Size returns the bytes that the elements of a validated tensor fill.
func (t *Tensor) Size() int64 { return t.size }

// View is equal for tensors that are the same elements of the same storage: tied ones.
type View struct {
	storage *Storage
	layout  string
}

// View returns the identity of t's elements.
func (t *Tensor) View() View {
	if t.Storage.tensors == 1 {
		return View{storage: t.Storage}
	}
	strides := t.Strides
	if t.isRowMajor() {
		strides = nil
	}
	return View{t.Storage, fmt.Sprint(t.DType, t.Shape, strides, t.Offset, t.Negated, t.Conjugated)}
}

// Validate checks the tensors against their storages, each other and the limits. No data is read before it passes.
func (c *Contents) Validate(fileSize int64) error {
	allowed := MaxExpanded(fileSize)
	left := allowed
	keys := make(map[string]bool, len(c.Tensors))
	for _, t := range c.Tensors {
		if keys[t.Key] {
			return fmt.Errorf("duplicate key: two tensors are called %q", t.Key)
		}
		keys[t.Key] = true
		if err := t.measure(); err != nil {
			return fmt.Errorf("tensor %q: %w", t.Key, err)
		}
		need := t.size
		if t.Storage.Packed > 0 && t.Storage.tensors == 0 {
			need = max(need, t.Storage.Size) // A small view still unpacks the whole storage.
		}
		if left -= need; left < 0 {
			return fmt.Errorf("tensor %q: a file of %d bytes expands past the limit of %d bytes", t.Key, fileSize, allowed)
		}
		t.Storage.tensors++
	}
	views := make(map[View]bool, len(c.Tensors))
	for _, t := range c.Tensors {
		if view := t.View(); !views[view] {
			views[view] = true
			t.Storage.views++
			t.Storage.unread++
		}
	}
	return nil
}

func (t *Tensor) measure() (err error) {
	if t.size, err = EncodedSize(t.DType, t.Encoding, t.Shape); err != nil {
		return err
	}
	if t.Strides != nil && len(t.Strides) != len(t.Shape) {
		return fmt.Errorf("shape %v and strides %v differ in length", t.Shape, t.Strides)
	}
	if t.size == 0 {
		return nil
	}
	if t.Offset < 0 {
		return fmt.Errorf("negative offset %d", t.Offset)
	}
	element := int64(t.DType.Size())
	t.span = t.size
	if t.Strides != nil {
		t.span = element
		for d, stride := range t.Strides {
			if stride < 0 {
				return fmt.Errorf("negative stride in %v", t.Strides)
			}
			t.span = addProduct(t.span, int64(stride), int64(t.Shape[d]-1)*element)
		}
	}
	if end := addProduct(t.span, t.Offset, element); end > t.Storage.Size || end == math.MaxInt64 {
		return fmt.Errorf("storage is too short: it has %d bytes, and %s %v at offset %d needs %d",
			t.Storage.Size, t.DType, t.Shape, t.Offset, end)
	}
	return nil
}

// SizeOf returns the bytes in a row-major tensor, or an error for a shape that no tensor can have.
func SizeOf(dtype DType, shape []int) (int64, error) {
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("%d dimensions are over the limit of %d", len(shape), MaxRank)
	}
	size, empty := int64(dtype.Size()), false
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("negative size in shape %v", shape)
		}
		empty = empty || n == 0
		size = addProduct(0, size, int64(max(n, 1)))
	}
	if size >= math.MaxInt {
		return 0, fmt.Errorf("shape %v is too large: its size overflows", shape)
	}
	if empty {
		return 0, nil
	}
	return size, nil
}

// addProduct returns sum + a*b for numbers that are not negative, and stops at the largest int64.
func addProduct(sum, a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || low > uint64(math.MaxInt64-sum) {
		return math.MaxInt64
	}
	return sum + int64(low)
}

// ErrTooManyTensors is the error past MaxTensors.
var ErrTooManyTensors = fmt.Errorf("one file is over the limit of %d tensors: save the weights in shards", MaxTensors)

// ErrTruncated stands in for the end-of-file errors, which name no cause.
var ErrTruncated = errors.New("truncated: the data ends early")

// Truncated replaces an end-of-file error with ErrTruncated.
func Truncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrTruncated
	}
	return err
}

// Output is a tensor on its way into a file.
type Output struct {
	Key      string
	DType    DType
	Encoding prim.Encoding
	Shape    []int
	// TiedTo is the key of an earlier output with the same elements, or empty.
	TiedTo string
	// Write writes the elements, row-major and little-endian, or the blocks.
	Write func(io.Writer) error
}

// Size returns the bytes that Write writes.
func (o Output) Size() int64 {
	size, shape := int64(o.DType.Size()), o.Shape
	if o.Encoding != prim.Dense {
		size, shape = 1, InBytes(o.Encoding, shape)
	}
	for _, n := range shape {
		size *= int64(n)
	}
	return size
}
