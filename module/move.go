package module

import (
	"fmt"
	"math"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// To converts the floating-point parameters and buffers of m, and their
// gradients, to a floating-point dtype. Integer and bool tensors keep theirs.
// So does, on the way to 16 bits, a module with a method KeepsFloat32(), such as a LoRA.
// The rules of [ToDevice] hold here too. It refuses to turn a finite value into
// an infinity, as float16 would one above 65504.
func To(m Module, dtype tensor.DType) error {
	if !dtype.IsFloat() {
		return fmt.Errorf("module: cannot convert a model to %s: the dtype must be floating-point", dtype)
	}
	return move(m, destination{
		name:    dtype.String(),
		applies: func(t *tensor.Tensor) bool { return t.DType().IsFloat() && t.DType() != dtype },
		convert: func(t *tensor.Tensor) *tensor.Tensor { return t.To(dtype) },
		narrows: prim.DType(dtype).IsHalf(),
	})
}

// ToDevice moves the parameters and buffers of m, and their gradients, to a device.
//
// Every *grad.Parameter and *tensor.Tensor stays the same pointer, so ties hold,
// leaves stay leaves and an optimizer goes on. A buffer loses its history, and a
// view taken earlier must be taken again, unless it is a buffer itself. Untagged
// and ignored tensors stay behind; see [Explain].
//
// It is all or nothing: everything is copied before anything is changed, so on
// an error m is as it was.
func ToDevice(m Module, device tensor.Device) error {
	return move(m, destination{
		name:    device.String(),
		applies: func(t *tensor.Tensor) bool { return t.Device() != device },
		convert: func(t *tensor.Tensor) *tensor.Tensor { return t.ToDevice(device) },
	})
}

type destination struct {
	name    string
	applies func(*tensor.Tensor) bool
	convert func(*tensor.Tensor) *tensor.Tensor
	narrows bool // to 16 bits
}

// keepsFloat32 reports whether n is a field of a module that must not be in 16 bits.
func keepsFloat32(tree *reflectreg.Tree, n *reflectreg.Node) bool {
	_, keeps := tree.Parent(n).Value().(interface{ KeepsFloat32() })
	return keeps && tensorOf(n).DType() == tensor.Float32
}

func newCopier(convert func(*tensor.Tensor) *tensor.Tensor) *core.Copier {
	return core.NewCopier(func(t *core.Tensor) *core.Tensor {
		return inner.Of(convert(inner.Public(t)))
	})
}

func move(m Module, to destination) error {
	tree := walker.Walk(m)
	if err := faultsOf(tree); err != nil {
		return err
	}
	copies := newCopier(to.convert)
	var moving []*reflectreg.Node
	// Parameters come last, so that a storage shared with a buffer ends up owned.
	for _, kind := range []reflectreg.Kind{reflectreg.Buffer, reflectreg.Parameter} {
		for n := range tree.Distinct(kind) {
			if to.applies(tensorOf(n)) && (!to.narrows || !keepsFloat32(tree, n)) {
				moving = append(moving, n)
				copies.Expect(inner.Of(tensorOf(n)))
			}
		}
	}
	values := make([]*tensor.Tensor, len(moving))
	gradients := make([]*tensor.Tensor, len(moving))
	for i, n := range moving {
		err := tensor.Try(func() {
			t := inner.Of(tensorOf(n))
			values[i] = inner.Public(copies.Of(t))
			needInRange(inner.Public(t.Detached(nil)), values[i], valueOverflows)
			if g := t.BorrowGrad(); g != nil {
				before := inner.Public(g.Detached(nil))
				gradients[i] = to.convert(before)
				needInRange(before, gradients[i], gradientOverflows)
			}
		})
		if err != nil {
			return fmt.Errorf("module: cannot move %q to %s, so nothing was moved: %w",
				tree.Key(n), to.name, err)
		}
	}
	// A device may report a failed copy only when it is waited for.
	waited := map[tensor.Device]bool{}
	for _, value := range values {
		if device := value.Device(); !waited[device] {
			waited[device] = true
			if err := device.Synchronize(); err != nil {
				return fmt.Errorf("module: cannot move to %s, so nothing was moved: %w", to.name, err)
			}
		}
	}
	for i, n := range moving {
		t := inner.Of(tensorOf(n))
		t.Replace(inner.Of(values[i]))
		if gradients[i] != nil {
			t.SetGrad(inner.Of(gradients[i]))
		}
	}
	return nil
}

const (
	valueOverflows = "it holds a value of magnitude %g, which would become infinite; " +
		"choose a dtype with more range, clamp the value, or write an infinity where one is meant"
	gradientOverflows = "its gradient holds a value of magnitude %g, which would become infinite; " +
		"choose a dtype with more range, or call module.ZeroGrad first"
)

// needInRange fails if converting before to after made a finite value infinite.
func needInRange(before, after *tensor.Tensor, problem string) {
	from, to := before.DType(), after.DType()
	keepsRange := to == from || to.Size() > from.Size()
	hasElements := after.Numel() > 0 && !inner.Of(before).Uninitialized() &&
		inner.Of(before).Encoding() == prim.Dense
	if keepsRange || !hasElements {
		return
	}
	// Two reductions clear nearly every tensor, without a mask of its size.
	if after.Amax().Item() < math.Inf(1) && after.Amin().Item() > math.Inf(-1) {
		return
	}
	overflowed := before.MaskedSelect(before.IsFinite().LogicalAnd(after.IsInf()))
	if overflowed.Numel() > 0 {
		core.Fail(fmt.Errorf(problem, overflowed.Abs().Amax().Item()))
	}
}
