package gguf

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/state/internal/stored"
)

// What llama.cpp takes.
const maxWrittenRank, maxWrittenName = 4, 63

// Write writes a file whose fields are each a [Value]. It sets those that describe the tensors.
func Write(w io.Writer, outputs []stored.Output, fields map[string]string) error {
	tensors, mostly, err := describe(outputs)
	if err != nil {
		return err
	}
	all := map[string]string{}
	maps.Copy(all, fields)
	delete(all, alignmentKey)
	all["general.file_type"] = string(Single(mostly.fileType))
	if mostly.encoding != prim.Dense {
		all["general.quantization_version"] = string(Single[uint32](2))
	}
	head := le.AppendUint32([]byte(Magic), version)
	head = le.AppendUint64(le.AppendUint64(head, uint64(len(outputs))), uint64(len(all)))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if key == "" || len(key) > maxNameBytes {
			return fmt.Errorf("a field's name needs 1 to %d bytes, not %d", maxNameBytes, len(key))
		}
		head = append(appendElement(head, key), all[key]...)
	}
	head = append(head, tensors...)
	if len(head) > stored.MaxHeaderBytes || len(all) > maxFields {
		return fmt.Errorf("a header of %d bytes and %d fields is over the limits of %d and %d",
			len(head), len(all), stored.MaxHeaderBytes, maxFields)
	}
	if _, err := w.Write(append(head, padding(int64(len(head)))...)); err != nil {
		return err
	}
	for _, o := range outputs {
		if err := o.Write(w); err != nil {
			return err
		}
		if _, err := w.Write(padding(o.Size())); err != nil {
			return err
		}
	}
	return nil
}

func padding(after int64) []byte { return make([]byte, aligned(after, usualAlignment)-after) }

// describe returns the header's list of tensors, and the type that most matrices have.
func describe(outputs []stored.Output) (list []byte, mostly tensorType, err error) {
	matrices, offset := map[tensorType]int{}, int64(0)
	for _, o := range outputs {
		number, ok := typeOf(o)
		switch {
		case !ok && o.Encoding != prim.Dense:
			return nil, mostly, fmt.Errorf("tensor %q: GGUF cannot hold the encoding %v; use %v",
				o.Key, o.Encoding, prim.Q8_0)
		case !ok:
			return nil, mostly, fmt.Errorf("tensor %q: GGUF cannot hold %s", o.Key, o.DType)
		case len(o.Shape) > maxWrittenRank || len(o.Key) > maxWrittenName:
			return nil, mostly, fmt.Errorf(
				"tensor %q: GGUF holds at most %d dimensions and keys of %d bytes",
				o.Key, maxWrittenRank, maxWrittenName)
		}
		list = le.AppendUint32(appendElement(list, o.Key), uint32(len(o.Shape)))
		for _, n := range slices.Backward(o.Shape) {
			list = le.AppendUint64(list, uint64(n))
		}
		list = le.AppendUint64(le.AppendUint32(list, number), uint64(offset))
		offset += aligned(o.Size(), usualAlignment)
		if of := tensorTypes[number]; len(o.Shape) > 1 {
			if matrices[of]++; matrices[of] > matrices[mostly] {
				mostly = of
			}
		}
	}
	return list, mostly, nil
}
