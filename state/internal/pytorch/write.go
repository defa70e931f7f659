package pytorch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/strut/strut/state/internal/archive"
	"github.com/strut/strut/state/internal/pickle"
	"github.com/strut/strut/state/internal/stored"
)

// Write writes a flat state dict in the zip format. Tied outputs share a storage.
func Write(w io.Writer, outputs []stored.Output) error {
	dict := call(orderedDict)
	var storages []stored.Output
	storageOf := make(map[string]string, len(outputs))
	for _, o := range outputs {
		if o.TiedTo == "" {
			storageOf[o.Key] = strconv.Itoa(len(storages))
			storages = append(storages, o)
		}
		dict.Entries = append(dict.Entries, pickle.Entry{Key: o.Key, Value: record(o, storageOf[cmp.Or(o.TiedTo, o.Key)])})
	}
	header, err := pickle.Encode(dict)
	if err != nil {
		return err
	}
	if _, err := pickle.NewDecoder(func() io.Reader { return bytes.NewReader(header) }, int64(len(header))).Decode(); err != nil {
		return fmt.Errorf("it would not open again: %w", err)
	}
	z := archive.NewWriter(w)
	for _, r := range [][2]string{{pickleName, string(header)}, {"byteorder", "little"}, {"version", "3\n"}} {
		if err := z.Add("archive/"+r[0], func(w io.Writer) error { _, err := io.WriteString(w, r[1]); return err }); err != nil {
			return err
		}
	}
	for _, o := range storages {
		if err := z.Add("archive/data/"+storageOf[o.Key], o.Write); err != nil {
			return err
		}
	}
	return z.Close()
}

// record returns the call that rebuilds o from a storage.
func record(o stored.Output, storageKey string) *pickle.Object {
	shape, strides := make(pickle.Tuple, len(o.Shape)), make(pickle.Tuple, len(o.Shape))
	stride := int64(1)
	for d, n := range slices.Backward(o.Shape) {
		shape[d], strides[d] = int64(n), stride
		stride *= int64(max(n, 1))
	}
	arguments := func(class pickle.Global, length int64) pickle.Tuple {
		storage := &pickle.Persistent{ID: pickle.Tuple{"storage", class, storageKey, "cpu", length}}
		return pickle.Tuple{storage, int64(0), shape, strides, false, call(orderedDict)}
	}
	if class, typed := storageClasses[o.DType]; typed {
		return call(rebuildV2, arguments(pickle.Global("torch."+class), o.Size()/int64(o.DType.Size()))...)
	}
	return call(rebuildV3, append(arguments(untypedStorage, o.Size()), pickle.Global("torch."+o.DType))...)
}

func call(name pickle.Global, args ...pickle.Value) *pickle.Object {
	return &pickle.Object{Call: &pickle.Call{Func: name, Args: args}}
}
