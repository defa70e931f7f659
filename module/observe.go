package module

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// Watch calls see with each output of the module at path until stop is called.
// It runs in the goroutine of the forward pass and gets the output itself, with
// its history: to keep the values past a scope or an in-place op, clone them.
//
// If there was no output, stop returns an error: the module did not run, or it
// has not joined in with [Base.Observed].
func Watch(m Module, path string, see func(output *tensor.Tensor)) (stop func() error, err error) {
	if see == nil {
		return nil, fmt.Errorf("module: cannot watch %q with a nil function", path)
	}
	return ChangeOutput(m, path, func(y *tensor.Tensor) *tensor.Tensor {
		see(y)
		return y
	})
}

// An observation is an output, and a copy for the case that it is overwritten or released.
type observation struct {
	output, copy *tensor.Tensor
	version      uint64
}

func observe(y *tensor.Tensor) observation {
	return observation{y, grad.Keep(y.Clone()), inner.Of(y).Storage().Version()}
}

func (o observation) value() *tensor.Tensor {
	if t := inner.Of(o.output); t.Storage().Version() != o.version || t.Storage().Released() {
		return o.copy
	}
	return o.output
}

// Observe calls run and returns, by path, the outputs that the modules at paths
// gave meanwhile, one for each call of Forward from any goroutine. A loss on them
// trains the model. They are the outputs themselves, or copies of those that run
// went on to change in place or to release. A module that gave none is an error,
// as for [Watch].
func Observe(m Module, run func(), paths ...string) (map[string][]*tensor.Tensor, error) {
	var mu sync.Mutex
	seen := map[string][]observation{}
	var stops []func() error
	stopAll := sync.OnceValue(func() (err error) {
		for _, stop := range stops {
			err = errors.Join(err, stop())
		}
		return err
	})
	defer stopAll() //nolint:errcheck // this call counts only after a bad path or a panic
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		stop, err := Watch(m, path, func(y *tensor.Tensor) {
			mu.Lock()
			defer mu.Unlock()
			seen[path] = append(seen[path], observe(y))
		})
		if err != nil {
			return nil, err
		}
		stops = append(stops, stop)
	}
	run()
	err := stopAll()
	mu.Lock() // a pass in another goroutine may still be on its way to a watcher
	defer mu.Unlock()
	outputs := map[string][]*tensor.Tensor{}
	for path, observations := range seen {
		for _, o := range observations {
			outputs[path] = append(outputs[path], o.value())
		}
	}
	return outputs, err
}
