package module_test

import (
	"errors"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// otherDevice is the CPU under another name, with room for only so many tensors.
type otherDevice struct {
	kernels.Backend
	room    int
	failure error
}

func (*otherDevice) String() string { return "other:0" }

func (d *otherDevice) Synchronize() error { return d.failure }

func (d *otherDevice) Alloc(bytes int) *prim.Memory {
	if d.room--; d.room < 0 {
		core.Fail(errors.New("out of memory"))
	}
	return d.Backend.Alloc(bytes)
}

func newDevice(room int, failure error) tensor.Device {
	backend := &otherDevice{kernels.CPU, room + 1, failure}
	return (*tensor.Tensor)(core.New(backend, 0, prim.RowMajor(1), nil)).Device()
}

func TestMoveKeepsIdentityTiesLeavesAndGradients(t *testing.T) {
	device := newDevice(1000, nil)
	for title, c := range map[string]struct {
		move   func(module.Module) error
		dtype  tensor.DType
		device tensor.Device
	}{
		"dtype":   {func(m module.Module) error { return module.To(m, tensor.Float64) }, tensor.Float64, tensor.CPU},
		"device":  {func(m module.Module) error { return module.ToDevice(m, device) }, tensor.Float32, device},
		"nowhere": {func(m module.Module) error { return module.ToDevice(m, tensor.CPU) }, tensor.Float32, tensor.CPU},
	} {
		t.Run(title, func(t *testing.T) {
			m := newFamily()
			module.Freeze(m.Alias)
			expect.NoError(t, grad.Backward(m.Values[0].Forward(vector(1, 1)).Sum()))
			p, stored, mean := m.Tied, m.Tied.Stored(), m.Mean
			expect.NoError(t, c.move(m))

			for _, moved := range []*tensor.Tensor{stored, p.Grad(), m.Alias.W.Stored(), m.Mean, m.First} {
				if moved.DType() != c.dtype || moved.Device() != c.device || !moved.IsLeaf() {
					t.Errorf("got %s on %s, leaf %v", moved.DType(), moved.Device(), moved.IsLeaf())
				}
			}
			if m.Tied != p || m.Values[0].W != p ||
				p.Stored() != stored || m.Mean != mean || m.Same != mean {
				t.Error("identity or a tie was lost")
			}
			if m.Count.DType() != tensor.Int64 || m.Count.Device() != c.device {
				t.Error("an integer buffer must move and keep its dtype")
			}
			if m.Loose.DType() != tensor.Float32 ||
				m.Loose.Device() != tensor.CPU || m.Alias.W.Trainable() {
				t.Error("an untagged tensor moved, or a frozen parameter thawed")
			}
			m.First.Fill(9)
			expect.Values(t, m.Mean, 9, 2)
			expect.NoError(t, grad.Backward(m.Values[0].Forward(m.Mean).Sum()))
			expect.Values(t, p.Grad(), 10, 3)
			if err := tensor.Try(func() { grad.NewParameter(stored.Detach()) }); !errors.Is(err, grad.ErrCutsGradient) {
				t.Errorf("the moved storage has no owner: %v", err)
			}
		})
	}
}

func TestFailedMoveChangesNothing(t *testing.T) {
	m := newFamily()
	before := module.Summary(m)
	expect.Error(t, module.ToDevice(m, newDevice(4, nil)), `"by_name.b.w"`,
		"other:0", "out of memory")
	expect.Error(t, module.ToDevice(m, newDevice(100, errors.New("late failure"))), "late failure")
	expect.Error(t, module.To(m, tensor.Int64), "floating-point")
	expect.Error(t, module.To(hold([]module.Module{m, nil}), tensor.Float64), "is nil")
	if after := module.Summary(m); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestMoveThatWouldOverflowIsRefused(t *testing.T) {
	wide := func(values ...float64) *tensor.Tensor { return tensor.FromSlice(values, len(values)) }
	for dtype, large := range map[tensor.DType]float64{
		tensor.Float16: 65520, tensor.BFloat16: -math.MaxFloat32, tensor.Float32: 1e39,
	} {
		bad := func() *tensor.Tensor { return wide(1, math.NaN(), large, math.Inf(1)) }
		for problem, spoil := range map[string]func(*slots){
			`"mean"`: func(m *slots) { m.Mean = bad() },
			`"bias"`: func(m *slots) { m.Bias = grad.NewParameter(bad()) },
			"its gradient": func(m *slots) {
				m.Bias = grad.NewParameter(wide(1, 1, 1, 1))
				expect.NoError(t, grad.Backward(m.Bias.Value(), grad.OutputGrads(bad())))
			},
		} {
			m := newSlots()
			spoil(m)
			before := module.Summary(m)
			expect.Error(t, module.To(m, dtype), problem, dtype.String(), "would become infinite")
			if after := module.Summary(m); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}
		}
	}
}

func TestMoveKeepsWhatFitsAndWhatWasInfinite(t *testing.T) {
	m := newSlots()
	minusInf := math.Inf(-1)
	m.Mean, m.Bias = vector(65519, float32(minusInf), 1e-30), grad.NewParameter(tensor.Zeros(0))
	m.weight = grad.NewParameter(tensor.Factory{}.Uninitialized(3))
	expect.NoError(t, module.To(m, tensor.Float16))
	expect.Values(t, m.Mean, 65504, minusInf, 0)
}

func TestExplainNamesWhatWasLeftBehind(t *testing.T) {
	m := newFamily()
	explain := func(fn func() *tensor.Tensor) error {
		return module.Explain(m, tensor.Try(func() { _ = fn() }))
	}
	expect.NoError(t, module.To(m, tensor.Float64))
	expect.Error(t, explain(func() *tensor.Tensor { return m.Mean.MatMul(m.Loose) }),
		`left behind: "loose" is float32[2] on cpu`, "the rest of the model is float64")

	expect.NoError(t, module.ToDevice(m, newDevice(1000, nil)))
	err := explain(func() *tensor.Tensor { return m.Alias.Forward(m.Loose) })
	expect.Error(t, err, "Mul", `"loose" is float32[2] on cpu`, `nn:"buffer"`, "on other:0")
	if !errors.Is(err, tensor.ErrMixedDevices) {
		t.Error("the cause was lost")
	}

	m.Loose = nil
	expect.Error(t, explain(func() *tensor.Tensor { return m.Alias.Forward(vector(1, 1)) }),
		"is an input")
	late := newScale()
	m.ByName["late"] = late
	expect.Error(t, explain(func() *tensor.Tensor { return late.Forward(m.Mean) }),
		`"by_name.late.w"`, "move the model again")

	unrelated := tensor.Try(func() { _ = vector(1, 2).Add(vector(1, 2, 3)) })
	if module.Explain(m, unrelated).Error() != unrelated.Error() || module.Explain(m, nil) != nil {
		t.Error("other errors must pass unchanged")
	}
}
