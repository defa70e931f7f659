package optim

import (
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// On a GPU a launch costs more than a small tensor does, and a model has hundreds of those. So
// there all gradients are measured, clipped and stepped with as one list.

// listKernels returns the kernels that can take t in a list, if its device has them.
func listKernels(t *tensor.Tensor) (prim.ListKernels, bool) {
	c := inner.Of(t)
	lists, ok := c.Backend().(prim.ListKernels)
	family := prim.FamilyOf[prim.ListKernels]{}
	return lists, ok && c.Backend().Fuses(family, c.DType()) && c.Layout().IsPacked()
}

// written returns t as the operand of a kernel that changes it.
func written(t *tensor.Tensor) prim.View {
	inner.Of(t).Storage().Changed()
	return inner.Of(t).View()
}

// changeAll changes tensors in place: those of a device with lists at once, the rest one by one.
func changeAll(
	tensors []*tensor.Tensor, atOnce func(prim.ListKernels, []prim.View), one func(*tensor.Tensor),
) {
	listed := map[prim.ListKernels][]prim.View{}
	for _, t := range tensors {
		if lists, ok := listKernels(t); ok {
			listed[lists] = append(listed[lists], written(t))
		} else {
			one(t)
		}
	}
	for lists, all := range listed {
		atOnce(lists, all)
	}
}

func scaleAll(tensors []*tensor.Tensor, factor float64) {
	changeAll(tensors,
		func(lists prim.ListKernels, all []prim.View) { lists.ScaleAll(all, factor) },
		func(t *tensor.Tensor) { t.MulScalarInPlace(factor) })
}

func clampAll(tensors []*tensor.Tensor, limit float64) {
	changeAll(tensors,
		func(lists prim.ListKernels, all []prim.View) { lists.ClampAll(all, limit) },
		func(t *tensor.Tensor) { t.ClampInPlace(-limit, limit) })
}
