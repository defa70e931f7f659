package module_test

import (
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

func TestObserve(t *testing.T) {
	m := hold([]*scale{newScale(), newScale()})
	run := func() { m.V[1].Forward(m.V[0].Forward(m.V[0].Forward(vector(1, 1)))) }
	outputs, err := module.Observe(m, run, "v.0", "v.1", "v.0")
	expect.NoError(t, err)
	run()
	if len(outputs["v.0"]) != 2 || len(outputs["v.1"]) != 1 {
		t.Fatalf("got %v", outputs)
	}
	expect.Values(t, outputs["v.0"][1], 4, 9)
	expect.Values(t, outputs["v.1"][0], 8, 27)

	_, err = module.Observe(m, run, "")
	expect.Error(t, err, "no output", "Observed(y)", "holder")
	_, err = module.Observe(m, func() { t.Error("ran despite a bad path") }, "v.0", "v.0.w")
	expect.Error(t, err, "is a parameter")
}

func TestObserveGivesAnOutputAsItWas(t *testing.T) {
	s := newScale()
	var last *tensor.Tensor
	outputs, err := module.Observe(s, func() {
		s.Forward(vector(1, 1)).Zero()
		grad.Infer(func(x *tensor.Tensor) *tensor.Tensor { return s.Forward(x).Sum() }, vector(1, 1))
		last = s.Forward(vector(1, 1))
	}, "")
	if err != nil || !outputs[""][0].RequiresGrad() || outputs[""][2] != last {
		t.Fatal(outputs, err)
	}
	expect.Values(t, tensor.Cat(0, outputs[""]...), 2, 3, 2, 3, 2, 3)
}

func TestWatchBesideForwardPasses(t *testing.T) {
	s, x := newScale(), vector(1, 1)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			stop, err := module.Watch(s, "", func(y *tensor.Tensor) { expect.Values(t, y, 2, 3) })
			if err == nil {
				s.Forward(x)
				err = stop()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if allocations := testing.AllocsPerRun(10, func() { s.Observed(x) }); allocations != 0 {
		t.Errorf("%v allocations with nobody watching", allocations)
	}
}

func TestCloneIsNotWatched(t *testing.T) {
	s := newScale()
	_, err := module.Observe(s, func() { module.Clone(s).Forward(vector(1, 1)) }, "")
	expect.Error(t, err, "no output")
}

type receiving struct{ scale }

func (r *receiving) Forward(x *tensor.Tensor) *tensor.Tensor { return r.scale.Forward(r.Received(x)) }

func TestHooksChangeInputsAndOutputsInOrder(t *testing.T) {
	m := &receiving{scale{W: parameter(2, 3)}}
	plusOne := func(x *tensor.Tensor) *tensor.Tensor { return x.AddScalar(1) }
	keep := func(*tensor.Tensor) *tensor.Tensor { return nil }
	stops := []func() error{
		expect.Must(module.ChangeInput(m, "", plusOne)),
		expect.Must(module.ChangeOutput(m, "", (*tensor.Tensor).Square)),
		expect.Must(module.ChangeOutput(m, "", keep)),
		expect.Must(module.ChangeOutput(m, "", plusOne)),
	}
	y := m.Forward(vector(1, 1))
	expect.Values(t, y, 17, 37)
	expect.NoError(t, grad.Backward(y.Sum()))
	expect.Values(t, m.W.Grad(), 16, 24)
	for _, stop := range stops {
		expect.NoError(t, stop())
	}
	expect.Values(t, m.Forward(vector(1, 1)), 2, 3)

	plain := newScale()
	stop := expect.Must(module.ChangeInput(plain, "", plusOne))
	plain.Forward(vector(1, 1))
	expect.Error(t, stop(), "no input", "Received(x)")
}
