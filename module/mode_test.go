package module_test

import (
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
)

func TestPinnedSubtreeStaysInEval(t *testing.T) {
	student, inner := newScale(), newScale()
	teacher := hold([]*scale{inner})
	m := hold([]module.Module{student, teacher})
	wantModes := func(want ...bool) {
		t.Helper()
		var got []bool
		for _, part := range module.Modules(m) {
			got = append(got, part.(interface{ Training() bool }).Training())
		}
		if !slices.Equal(got, want) {
			t.Errorf("training is %v, want %v", got, want)
		}
	}
	wantModes(true, true, true, true)
	module.Eval(teacher)
	wantModes(true, true, false, false)
	module.PinEval(teacher)
	module.Eval(m)
	module.Train(m)
	module.Train(inner)
	wantModes(true, true, false, false)
	teacher.V = append(teacher.V, newScale())
	module.Train(m)
	wantModes(true, true, false, false, false)
	module.Unpin(teacher)
	wantModes(true, true, false, false, false)
	module.Train(m)
	wantModes(true, true, true, true, true)
}

func TestFreezeZeroGradAndUnreached(t *testing.T) {
	used, frozen, detached, idle := newScale(), newScale(), newScale(), newScale()
	m := hold([]*scale{used, frozen, detached, idle})
	module.Freeze(frozen)
	loss := used.Forward(frozen.Forward(detached.Forward(vector(1, 1)).Detach())).Sum()
	wantUnreached := func(want ...string) {
		t.Helper()
		if got := module.Unreached(m, loss); !slices.Equal(got, want) {
			t.Errorf("unreached: %q, want %q", got, want)
		}
	}
	wantUnreached("v.2.w", "v.3.w")
	expect.NoError(t, grad.Backward(loss))
	wantUnreached("v.2.w", "v.3.w")
	expect.Values(t, used.W.Grad(), 4, 9)
	if frozen.W.Grad() != nil {
		t.Error("a frozen parameter got a gradient")
	}
	module.ZeroGrad(m)
	if used.W.Grad() != nil {
		t.Error("ZeroGrad left a gradient")
	}
	module.Unfreeze(m)
	loss = loss.Detach()
	wantUnreached("v.0.w", "v.1.w", "v.2.w", "v.3.w")
}
