package dist

import (
	"fmt"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// This file has what sharded and pipelined models share.

// A portion is the part of a core.Portion that is the same for both.
type portion struct {
	*World
	key   string
	shape []int // of the whole
}

func (p portion) WholeShape() []int { return p.shape }

func (p portion) Exchange(call string, number float64, failure error) ([]float64, error) {
	all, err := p.exchange(call, appendFloats(nil, number), failure)
	var numbers []float64
	for _, body := range all {
		theirs, _ := cutFloats(body, 1)
		numbers = append(numbers, theirs[0])
	}
	return numbers, err
}

// checkDivisible refuses a model whose parameters cannot be given other storage.
func checkDivisible(entries []module.Entry) error {
	users := map[*core.Storage]int{}
	for _, e := range entries {
		users[inner.Of(e.Tensor).Storage()]++
	}
	for _, e := range entries {
		var fault string
		switch t := inner.Of(e.Tensor); {
		case e.Parameter == nil:
			continue
		case t.Portion() != nil || t.Leaf().Accumulated != nil:
			fault = "is replicated, sharded or pipelined already"
		case e.Tensor.Encoding() != tensor.Dense:
			fault = "is quantized"
		case users[t.Storage()] > 1:
			fault = "shares its storage with a buffer"
		default:
			continue
		}
		return fmt.Errorf("dist: the model cannot be divided, since %q %s", e.Keys[0], fault)
	}
	return nil
}

// withRows returns the shape of t with another first size. A scalar counts as one row.
func withRows(t *tensor.Tensor, rows int) []int {
	return append([]int{rows}, t.Shape()[min(1, t.Rank()):]...)
}

// keepOnly makes values, a new tensor, all that this rank stores of a parameter.
func keepOnly(e module.Entry, values *tensor.Tensor, p core.Portion) {
	inner.Of(values).CopyBaseline(inner.Of(e.Tensor))
	inner.Of(e.Tensor).Replace(inner.Of(values))
	inner.Of(e.Tensor).SetPortion(p)
}
