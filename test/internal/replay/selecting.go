package replay

import (
	"slices"

	"github.com/strut/strut/tensor"
)

var selectingOps = map[string]binding{
	"index":     func(a *arguments) any { return a.input().Index(a.tensors("indices")...) },
	"index_put": func(a *arguments) any { return indexPut(a, T.IndexPut, T.IndexPutAdd) },
	"index_put_": func(a *arguments) any {
		indexPut(a, T.IndexPutInPlace, T.IndexPutAddInPlace)
		return nil
	},
	"index_copy": func(a *arguments) any {
		return a.input().IndexCopy(a.int("dim"), a.tensor("index"), a.tensor("source"))
	},
	"index_fill": func(a *arguments) any {
		x, dim, index := a.input(), a.int("dim"), a.tensor("index")
		if !a.isTensor("value") {
			return x.IndexFill(dim, index, a.float("value"))
		}
		line := x.Reshape(append(x.Shape(), 1)...)
		whole := make([]T, (dim+max(x.Rank(), 1))%max(x.Rank(), 1))
		return line.IndexPut(a.tensor("value"), append(whole, index)...).Reshape(x.Shape()...)
	},
	"masked_scatter": func(a *arguments) any {
		return a.input().MaskedScatter(a.tensor("mask"), a.tensor("source"))
	},
	"scatter_reduce": func(a *arguments) any {
		mode := choice(a, "reduce", map[string]tensor.ScatterMode{
			"sum": tensor.ScatterSum, "mean": tensor.ScatterMean, "prod": tensor.ScatterProd,
			"amax": tensor.ScatterMax, "amin": tensor.ScatterMin,
		})
		return a.input().ScatterReduce(a.int("dim"), a.tensor("index"), a.tensor("src"),
			tensor.ScatterOptions{Mode: mode, ExcludeSelf: !a.flag("include_self")})
	},
	"take_along_dim": func(a *arguments) any {
		x, dim := a.inputAlong()
		if a.isNone("dim") {
			return x.TakeAlongDim(dim, a.tensor("indices").Flatten(0, -1))
		}
		return x.TakeAlongDim(dim, a.tensor("indices"))
	},
	"repeat_interleave": func(a *arguments) any {
		a.raw("output_size") // only spares PyTorch a wait
		x, dim := a.inputAlong()
		if a.isTensor("repeats") {
			return x.RepeatInterleaveBy(dim, a.tensor("repeats"))
		}
		return x.RepeatInterleave(dim, a.int("repeats"))
	},
	"meshgrid": func(a *arguments) any {
		vectors := append(a.tensors("input"), a.tensor("second"), a.tensor("third"), a.tensor("fourth"))
		vectors = slices.DeleteFunc(vectors, func(t T) bool { return t == nil })
		swapped := choice(a, "indexing", map[string]int{"ij": 0, "xy": min(len(vectors), 2)})
		slices.Reverse(vectors[:swapped])
		grids := tensor.Meshgrid(vectors...)
		slices.Reverse(grids[:swapped])
		return grids
	},
}

func indexPut(a *arguments, set, add func(t, values T, indices ...T) T) T {
	if a.flag("accumulate") {
		set = add
	}
	return set(a.input(), a.tensor("values"), a.tensors("indices")...)
}

// inputAlong reads the input and a dim, of which None means the flattened input.
func (a *arguments) inputAlong() (x T, dim int) {
	if a.isNone("dim") {
		return a.input().Flatten(0, -1), 0
	}
	return a.input(), a.int("dim")
}
