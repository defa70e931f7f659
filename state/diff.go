package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"math/cmplx"
	"slices"

	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// Difference is one key at which two files differ.
type Difference struct {
	Key string
	// A and B describe the tensor in each file. One is nil if only the other file has the key.
	A, B *Entry
	// Elements counts the elements that differ: in their bits, or between two dtypes in their values.
	// It and the rest are zero if the shapes differ.
	Elements int64
	// MaxAbs is the largest |a-b|, and MaxRel the largest |a-b| / max(|a|, |b|). They are NaN if one of a pair is.
	MaxAbs, MaxRel float64
}

// Diff compares two files of any formats, a little at a time, and lists the keys whose presence,
// dtype, encoding, shape or values differ: a's in its order, then those that only b has.
func Diff(a, b *File) ([]Difference, error) {
	inB := b.Entries()
	unmatched := make(map[string]*Entry, len(inB))
	for i := range inB {
		unmatched[inB[i].Key] = &inB[i]
	}
	var differences []Difference
	for _, entry := range a.Entries() {
		d := Difference{Key: entry.Key, A: &entry, B: unmatched[entry.Key]}
		delete(unmatched, d.Key)
		if d.B != nil && slices.Equal(d.A.Shape, d.B.Shape) {
			if err := d.measure(a, b); err != nil {
				return nil, err
			}
			if d.Elements == 0 && d.A.DType == d.B.DType && d.A.Encoding == d.B.Encoding {
				continue
			}
		}
		differences = append(differences, d)
	}
	for _, entry := range inB {
		if only := unmatched[entry.Key]; only != nil {
			differences = append(differences, Difference{Key: entry.Key, B: only})
		}
	}
	return differences, nil
}

func (d *Difference) measure(a, b *File) error {
	const chunk = 4096
	typeA, typeB := stored.DType(d.A.DType), stored.DType(d.B.DType)
	sizeA, sizeB := typeA.Size(), typeB.Size()
	bytesA, _ := stored.SizeOf(typeA, d.A.Shape) // the file was checked
	left := bytesA / int64(sizeA)
	nextA, nextB := a.chunks(d.Key), b.chunks(d.Key)
	for ; left > 0; left -= chunk {
		n := int(min(left, chunk))
		x, errA := nextA(n * sizeA)
		y, errB := nextB(n * sizeB)
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		if typeA == typeB && bytes.Equal(x, y) {
			continue
		}
		for i := range n {
			d.compare(typeA, typeB, x[i*sizeA:][:sizeA], y[i*sizeB:][:sizeB])
		}
	}
	return nil
}

func (d *Difference) compare(typeA, typeB stored.DType, x, y []byte) {
	a, b := typeA.Number(x), typeB.Number(y)
	if typeA == typeB && bytes.Equal(x, y) || typeA != typeB && (a == b || cmplx.IsNaN(a) && cmplx.IsNaN(b)) {
		return
	}
	distance := cmplx.Abs(a - b)
	if typeA == typeB && (typeA == stored.Int64 || typeA == stored.Uint64) && distance < 1<<53 {
		// Neighbours beyond 2^53 round to one float.
		distance = math.Abs(float64(int64(binary.LittleEndian.Uint64(x) - binary.LittleEndian.Uint64(y))))
	}
	d.Elements++
	d.MaxAbs = max(d.MaxAbs, distance)
	if math.IsInf(distance, 0) {
		d.MaxRel = max(d.MaxRel, distance)
	} else if distance != 0 {
		d.MaxRel = max(d.MaxRel, distance/max(cmplx.Abs(a), cmplx.Abs(b)))
	}
}

// chunks returns a function that reads the next n bytes of a tensor, into memory that its next call reuses.
func (f *File) chunks(key string) func(n int) ([]byte, error) {
	var r io.Reader
	var buffer []byte
	return func(n int) ([]byte, error) {
		buffer = slices.Grow(buffer[:0], n)[:n]
		return buffer, wrap("read", f.name, guard(key, func() (err error) {
			if r == nil {
				if r, err = openRaw(f.byKey[key], tensor.Dense); err != nil {
					return err
				}
			}
			_, err = io.ReadFull(r, buffer)
			return err
		}))
	}
}
