package state

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// item is a named tensor in transit: in memory, or else still in its file.
type item struct {
	key    string
	tensor *tensor.Tensor
	stored *stored.Tensor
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

// writeTo writes the elements, row-major and little-endian.
func (it item) writeTo(w io.Writer) error {
	return guard(it.key, func() error {
		if it.tensor != nil {
			_, err := it.tensor.WriteTo(w)
			return err
		}
		r, err := it.stored.Open()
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
	}
	seen := make(map[identity]int, len(items))
	firsts := make([]int, len(items))
	for i, it := range items {
		id := identity{tensor: it.tensor}
		if it.tensor == nil {
			id.view = it.stored.View()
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
				items[i].tensor, errs[i] = readTensor(items[i].stored)
				return errs[i]
			})
		}
	}
	if readers.Wait() != nil {
		return cmp.Or(errs...)
	}
	for i, first := range firsts {
		items[i].tensor = items[first].tensor
	}
	return nil
}

func readTensor(from *stored.Tensor) (t *tensor.Tensor, err error) {
	err = guard(from.Key, func() error {
		dtype, err := dtypeInMemory(from.DType)
		if err != nil {
			return err
		}
		r, err := from.OpenWidened()
		if err == nil {
			t, err = tensor.Factory{DType: dtype}.Read(r, from.Shape...)
		}
		return err
	})
	return t, err
}

func dtypeInMemory(inFile stored.DType) (tensor.DType, error) {
	dtype, err := tensor.ParseDType(string(inFile.Widened()))
	if err != nil {
		err = fmt.Errorf("its dtype is %s, and no dtype of Strut's holds that: leave it out with state.Only", inFile)
	}
	return dtype, err
}
