package module

import (
	"fmt"

	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// A NilBuffer is an optional buffer that holds no tensor, and would be saved if it did.
type NilBuffer struct {
	// Keys has more than one key if the buffer is in a tied child.
	Keys []string
	// Set puts a tensor there. The model must not have changed since the buffer was listed.
	Set func(*tensor.Tensor) error
}

// NilBuffers returns the buffers that [Entries] leaves out for being nil, which a load may fill.
func NilBuffers(m Module) ([]NilBuffer, error) {
	tree := walker.Walk(m)
	if err := faultsOf(tree); err != nil {
		return nil, err
	}
	isNilBuffer := func(n *reflectreg.Node) bool {
		return n.Kind() == reflectreg.Empty && n.Slot() == reflectreg.Buffer && !n.Transient()
	}
	var buffers []NilBuffer
	index := map[*reflectreg.Node]int{}
	err := tree.EveryKeyOf(isNilBuffer, func(key string, n *reflectreg.Node) {
		if _, listed := index[n]; !listed {
			index[n] = len(buffers)
			buffers = append(buffers, NilBuffer{Set: func(t *tensor.Tensor) error {
				_, err := tree.Assign(n, t)
				return err
			}})
		}
		buffers[index[n]].Keys = append(buffers[index[n]].Keys, key)
	})
	if err != nil {
		return nil, fmt.Errorf("module: %w", err)
	}
	return buffers, nil
}
