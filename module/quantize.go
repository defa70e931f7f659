package module

import (
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Quantize stores m's large matrices in an encoding, such as tensor.Q8_0, and returns their keys.
// It takes those that [Quantizable] lists, and leaves all others dense. No layer is swapped and
// every parameter keeps its identity, so ties hold.
//
// A quantized weight cannot be trained: Backward fails unless it is frozen, as nnlayers.AddLoRA
// and [Freeze] leave it. It is an error if there is nothing to quantize. On an error m is as
// it was.
func Quantize(m Module, encoding tensor.Encoding, except ...string) (keys []string, err error) {
	weights, err := Quantizable(m, encoding, except...)
	if err != nil {
		return nil, err
	}
	if len(weights) == 0 {
		return nil, fmt.Errorf("module: there is nothing to quantize: no linear layer, attention or "+
			"large embedding has rows that %v can hold, in blocks of %d", encoding, encoding.Block())
	}
	return encode(weights, encoding)
}

// Dequantize makes every quantized parameter of m dense again, so that it can be trained. What
// was rounded stays so.
func Dequantize(m Module) error {
	entries, err := Entries(m)
	if err != nil {
		return err
	}
	var weights []Entry
	for _, e := range entries {
		if e.Parameter != nil && e.Tensor.Encoding() != tensor.Dense {
			weights = append(weights, e)
		}
	}
	_, err = encode(weights, tensor.Dense)
	return err
}

// Quantizable lists the weights that a module of m offers with a method
//
//	QuantizableWeights() []*grad.Parameter
//
// as linear layers, attention and large embeddings do. It leaves out a weight that
//   - is at or under one of the paths in except,
//   - has rows that are no whole blocks of the encoding,
//   - belongs to a parametrization, or has one other than a [grad.LinearTerm] such as LoRA, or
//   - shares its memory with a buffer.
func Quantizable(m Module, encoding tensor.Encoding, except ...string) ([]Entry, error) {
	if !encoding.Writable() {
		return nil, fmt.Errorf("module: cannot quantize to %v; choose Int8Rows, Q8_0 or Q4_0", encoding)
	}
	entries, err := Entries(m)
	if err != nil {
		return nil, err
	}
	offered := offeredWeights(walker.Walk(m))
	for _, path := range except {
		tree, top, err := found(walker.FindWithContents(m, path))
		if err != nil {
			return nil, err
		}
		for _, n := range parametersAt(tree, top) {
			delete(offered, n.Parameter())
		}
	}
	users := map[*core.Storage]int{}
	for _, e := range entries {
		users[inner.Of(e.Tensor).Storage()]++
	}
	var weights []Entry
	for _, e := range entries {
		if err := inner.Of(e.Tensor).RefuseDivided(e.Keys[0], changeAClone); err != nil {
			return nil, fmt.Errorf("module: cannot quantize: %w", err)
		}
		alone := users[inner.Of(e.Tensor).Storage()] == 1
		if offered[e.Parameter] && alone && hasWholeBlocks(e.Tensor, encoding) && onlyAdds(e.Parameter) {
			weights = append(weights, e)
		}
	}
	return weights, nil
}

// offeredWeights leaves out those inside parametrizations.
func offeredWeights(tree *reflectreg.Tree) map[*grad.Parameter]bool {
	named, offered := map[*grad.Parameter]bool{}, map[*grad.Parameter]bool{}
	for n := range tree.Distinct(reflectreg.Module) {
		if layer, ok := n.Value().(interface{ QuantizableWeights() []*grad.Parameter }); ok {
			for _, p := range layer.QuantizableWeights() {
				named[p] = true
			}
		}
	}
	for _, n := range parametersAt(tree, tree.Root()) {
		offered[n.Parameter()] = named[n.Parameter()]
	}
	return offered
}

func hasWholeBlocks(t *tensor.Tensor, encoding tensor.Encoding) bool {
	return t.Rank() == 2 && t.Numel() > 0 && t.Size(1)%encoding.Block() == 0
}

// onlyAdds reports whether p's parametrizations leave a linear layer no dense weight to build.
func onlyAdds(p *grad.Parameter) bool {
	for _, x := range p.Parametrizations() {
		if _, adds := x.(grad.LinearTerm); !adds {
			return false
		}
	}
	return true
}

func encode(weights []Entry, encoding tensor.Encoding) (keys []string, err error) {
	values := make([]*tensor.Tensor, len(weights))
	for i, e := range weights {
		err := tensor.Try(func() { values[i] = inner.Unmarked(e.Tensor).Quantize(encoding) })
		if err != nil {
			return nil, fmt.Errorf("module: cannot store %q as %v, so nothing was changed: %w",
				e.Keys[0], encoding, err)
		}
	}
	for i, e := range weights {
		// Whoever loads an adapter quantizes its base again, so the weight still counts as the base's.
		inner.Of(values[i]).CopyBaseline(inner.Of(e.Tensor))
		inner.Of(e.Tensor).Replace(inner.Of(values[i]))
		e.Parameter.ZeroGrad()
		keys = append(keys, e.Keys[0])
	}
	return keys, nil
}
