package replay

import (
	"slices"

	"github.com/strut/strut/tensor"
)

var rankingOps = map[string]binding{
	"cumprod":      func(a *arguments) any { return a.input().CumProd(a.int("dim")) },
	"logcumsumexp": func(a *arguments) any { return a.input().LogCumSumExp(a.int("dim")) },
	"cummax":       func(a *arguments) any { return tensors(a.input().CumMax(a.int("dim"))) },
	"cummin":       func(a *arguments) any { return tensors(a.input().CumMin(a.int("dim"))) },
	"nansum":       reduction(T.NaNSum, T.NaNSumKeep),
	"nanmean":      reduction(T.NaNMean, T.NaNMeanKeep),

	"unique":             unique(T.Unique, T.UniqueAlong),
	"unique_consecutive": unique(T.UniqueConsecutive, T.UniqueConsecutiveAlong),

	"count_nonzero": func(a *arguments) any { return a.input().CountNonzero(a.ints("dim")...) },
	"diff": func(a *arguments) any {
		x, dim := a.input(), a.int("dim")
		parts := slices.DeleteFunc(tensors(a.tensor("prepend"), x, a.tensor("append")), func(t T) bool {
			return t == nil
		})
		if len(parts) > 1 && a.int("n") > 0 {
			x = tensor.Cat(dim, parts...)
		}
		for range a.int("n") {
			x = x.Diff(dim)
		}
		return x
	},
	"median": func(a *arguments) any {
		if median := twin(a, T.Median, T.MedianKeep); !a.isNone("dim") {
			return tensors(median(a.input(), a.int("dim")))
		}
		return a.input().MedianAll()
	},
	"kthvalue": func(a *arguments) any {
		return tensors(twin(a, T.KthValue, T.KthValueKeep)(a.input(), a.int("dim"), a.int("k")))
	},
	"quantile": func(a *arguments) any {
		method := choice(a, "interpolation", map[string]tensor.QuantileMethod{
			"linear": tensor.QuantileLinear, "lower": tensor.QuantileLower, "higher": tensor.QuantileHigher,
			"nearest": tensor.QuantileNearest, "midpoint": tensor.QuantileMidpoint,
		})
		x, dim := a.inputAlong()
		q := a.operand("q", x)
		out := x.QuantileWith(dim, q, tensor.QuantileOptions{Method: method, KeepDim: a.flag("keepdim")})
		if a.isNone("dim") && a.flag("keepdim") {
			return out.Reshape(append(q.Shape(), slices.Repeat([]int{1}, a.input().Rank())...)...)
		}
		return out
	},
	"bincount": func(a *arguments) any {
		if a.isNone("weights") {
			return a.input().Bincount(a.int("minlength"))
		}
		return a.input().BincountWeighted(a.tensor("weights"), a.int("minlength"))
	},
	"histc": func(a *arguments) any { return a.input().Histc(a.int("bins"), a.float("min"), a.float("max")) },
	"searchsorted": func(a *arguments) any {
		sorted, search := a.input(), T.SearchSorted
		if !a.isNone("sorter") {
			sorted = sorted.Gather(-1, a.tensor("sorter"))
		}
		if right := a.flag("right"); a.raw("side") == "right" || right {
			search = T.SearchSortedRight
		}
		places := search(sorted, a.operand("values", sorted))
		if a.flag("out_int32") {
			return places.To(tensor.Int32)
		}
		return places
	},
}

func unique(all func(T) (T, T, T), along func(T, int) (T, T, T)) binding {
	return func(a *arguments) any {
		a.raw("sorted") // false allows any order
		if !a.isNone("dim") {
			return wantedOfUnique(a, tensors(along(a.input(), a.int("dim"))))
		}
		return wantedOfUnique(a, tensors(all(a.input())))
	}
}

func wantedOfUnique(a *arguments, results []T) []T {
	if !a.flag("return_counts") {
		results = results[:2]
	}
	if !a.flag("return_inverse") {
		results = slices.Delete(results, 1, 2)
	}
	return results
}
