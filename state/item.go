package state

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// item is a named tensor in transit: in memory, or else still in its file.
type item struct {
	key     string
	tensor  *tensor.Tensor
	stored  *stored.Tensor
	form    form
	mapping *prim.Memory // the pages of the file that it was read as, if any
}

// A form says how to read a tensor. The zero value copies it as it is.
type form struct {
	encoding tensor.Encoding // to give it, unless dense
	dtype    tensor.DType    // that goes with that encoding
	mapped   bool
}

func (it item) encoding() tensor.Encoding {
	if it.tensor != nil {
		return it.tensor.Encoding()
	}
	return it.stored.Encoding
}

func (it item) dtype() stored.DType {
	if it.tensor != nil {
		return stored.DType(it.tensor.DType().String())
	}
	return it.stored.DType
}

func (it item) shape() []int {
	if it.tensor != nil {
		return it.tensor.Shape()
	}
	return it.stored.Shape
}

// writeAs writes the blocks of an encoding, or the elements, row-major and little-endian.
func (it item) writeAs(w io.Writer, encoding tensor.Encoding) error {
	return guard(it.key, func() error {
		if it.tensor != nil {
			return writeBytes(w, inner.Unmarked(it.tensor).Quantize(encoding))
		}
		r, err := openRaw(it.stored, encoding)
		if err == nil {
			_, err = io.Copy(w, r)
		}
		return err
	})
}

// guard runs fn, and names the tensor in its error or in an op's panic.
func guard(key string, fn func() error) (err error) {
	if panicked := tensor.Try(func() { err = fn() }); panicked != nil {
		err = panicked
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", key, err)
	}
	return nil
}

// firstOfTies returns, for each item, the position of the first that is the very same tensor.
func firstOfTies(items []item) []int {
	type identity struct {
		tensor *tensor.Tensor
		view   stored.View
		form   form
	}
	seen := make(map[identity]int, len(items))
	firsts := make([]int, len(items))
	for i, it := range items {
		id := identity{tensor: it.tensor}
		if it.tensor == nil {
			id.view, id.form = it.stored.View(), it.form
		}
		if _, ok := seen[id]; !ok {
			seen[id] = i
		}
		firsts[i] = seen[id]
	}
	return firsts
}

// readAll brings every item into memory, tied ones once. It uses all cores, since the time goes to page faults,
// copies and checksums rather than to the disk.
func readAll(items []item) error {
	firsts := firstOfTies(items)
	errs := make([]error, len(items)) // so that the error is the first in the file, not in time
	readers, failed := errgroup.WithContext(context.Background())
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(items) && failed.Err() == nil; i++ {
		if firsts[i] == i && items[i].tensor == nil {
			readers.Go(func() error {
				errs[i] = items[i].read()
				return errs[i]
			})
		}
	}
	if readers.Wait() != nil {
		return cmp.Or(errs...)
	}
	for i, first := range firsts {
		items[i].tensor, items[i].mapping = items[first].tensor, items[first].mapping
	}
	return nil
}

// read brings an item that is in its file into memory, in its form.
func (it *item) read() error {
	return guard(it.stored.Key, func() (err error) {
		from, as := it.stored, it.form
		if as.encoding == tensor.Dense {
			as.encoding = from.Encoding
			if as.dtype, err = dtypeInMemory(from.DType); err != nil {
				return err
			}
		}
		if as.mapped && sameBytes(from, as.encoding) {
			it.mapping = from.Map()
		}
		if it.mapping != nil {
			mapped := core.NewOn(kernels.CPU, it.mapping, as.encoding, prim.DType(as.dtype), from.Shape...)
			it.tensor = inner.Public(mapped)
			return nil
		}
		r, err := openAs(from, as.encoding)
		switch {
		case err != nil:
		case as.encoding == tensor.Dense:
			it.tensor, err = tensor.Factory{DType: as.dtype}.Read(r, from.Shape...)
		default:
			t, blocks := newOnHost(as, from.Shape...)
			if _, err = io.ReadFull(r, blocks); err == nil {
				it.tensor = t
			}
		}
		return err
	})
}

// evictUnless frees the mapped pages that the item came from, unless kept lies on them.
func (it item) evictUnless(kept *tensor.Tensor) {
	if it.mapping != nil && inner.Of(kept).Bytes().Memory != it.mapping {
		stored.Evict(it.mapping)
	}
}

func dtypeInMemory(inFile stored.DType) (tensor.DType, error) {
	dtype, err := tensor.ParseDType(string(inFile.Widened()))
	if err != nil {
		err = fmt.Errorf("its dtype is %s, and no dtype of Strut's holds that: leave it out with state.Only", inFile)
	}
	return dtype, err
}
