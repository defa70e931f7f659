package optim_test

import (
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// The rates are those of PyTorch 2.10, with the schedulers stepped one after the other.
func TestSchedulersCompose(t *testing.T) {
	warm, halve := optim.LinearLR(0.1, 1, 4), optim.StepLR(3, 0.5)
	for name, c := range map[string]struct {
		schedules       []optim.Schedule
		plateau, byHand bool
		want            []float64
	}{
		"linear, step": {schedules: []optim.Schedule{warm, halve}, want: []float64{
			0.1, 0.325, 0.55, 0.3875, 0.5, 0.5, 0.25, 0.25,
		}},
		"step, linear": {schedules: []optim.Schedule{halve, warm}, want: []float64{
			0.1, 0.325, 0.55, 0.3875, 0.5, 0.5, 0.25, 0.25,
		}},
		"linear, cosine past its end": {
			schedules: []optim.Schedule{optim.LinearLR(0.1, 1, 3), optim.CosineAnnealingLR(5, 0.02)},
			want: []float64{
				0.1, 0.3637132289, 0.4661022526, 0.3609264626,
				0.1142297567, 0.02, 0.1135816728, 0.3585816728,
			},
		},
		"cosine, exponential": {
			schedules: []optim.Schedule{optim.CosineAnnealingLR(9, 0.05), optim.ExponentialLR(0.8)},
			want: []float64{
				1, 0.7770831959, 0.5695936991, 0.3930559162, 0.2547343738,
				0.1553208439, 0.09098111535, 0.05534041546,
			},
		},
		"exponential, plateau": {
			schedules: []optim.Schedule{optim.ExponentialLR(0.9)}, plateau: true,
			want: []float64{1, 0.9, 0.81, 0.3645, 0.32805, 0.1476225, 0.13286025, 0.0597871125},
		},
		"cosine, by hand": {
			schedules: []optim.Schedule{optim.CosineAnnealingLR(5, 0.1)}, byHand: true,
			want: []float64{
				1, 0.9140576475, 0.3, 0.205572809, 0.1291796068, 0.1, 0.1859423525, 0.4109423525,
			},
		},
		"one cycle, by hand": {
			schedules: []optim.Schedule{optim.OneCycleLR(2, 10)}, byHand: true,
			want: []float64{
				0.08, 1.04, 0.3, 1.900969264, 1.623491308, 1.222524044, 0.7774839561, 0.3765166921,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := optim.NewSGD(newPair(), 1)
			step, plateau := schedulers(o, c.schedules...), optim.NewReduceLROnPlateau(o, 0.5, 1)
			rates := []float64{o.Rate()}
			for i := range 7 {
				if step(); c.plateau {
					plateau.Step(1)
				}
				if c.byHand && i == 1 {
					o.SetRate(0.3)
				}
				rates = append(rates, o.Rate())
			}
			wantClose(t, rates, c.want...)
		})
	}
}

// schedulers returns the function that steps them all.
func schedulers(o *optim.Optimizer, schedules ...optim.Schedule) (step func()) {
	var all []*optim.Scheduler
	for _, schedule := range schedules {
		all = append(all, optim.NewScheduler(o, schedule))
	}
	return func() {
		for _, s := range all {
			s.Step()
		}
	}
}

func ratesOver(o *optim.Optimizer, step func(), steps int) (rates []float64) {
	for range steps {
		rates = append(rates, o.Rate())
		step()
	}
	return rates
}

func TestWarmUpFromZeroAndEmptySchedules(t *testing.T) {
	for _, c := range []struct {
		schedules []optim.Schedule
		want      []float64
	}{
		{[]optim.Schedule{optim.LinearLR(0, 1, 2), optim.StepLR(3, 0.5)}, []float64{0, 0.5, 1, 0.5}},
		{[]optim.Schedule{optim.LinearLR(0.1, 1, 0), optim.WarmUp(0, optim.ExponentialLR(0.5))}, []float64{1, 0.5, 0.25}},
		{[]optim.Schedule{optim.WarmUp(2, optim.CosineAnnealingLR(0, 0.1))}, []float64{0.5, 1, 1, 0.1, 0.1}},
		{[]optim.Schedule{optim.WarmUp(2, optim.LinearLR(1, 0, 0))}, []float64{0.5, 1, 1, 0, 0}},
		{[]optim.Schedule{optim.OneCycleLR(250000, 0)}, []float64{1, 1}},
	} {
		o := optim.NewSGD(newPair(), 1)
		wantClose(t, ratesOver(o, schedulers(o, c.schedules...), len(c.want)), c.want...)
	}
}

func TestOptimizerStateCarriesItsSchedulers(t *testing.T) {
	build := func(o *optim.Optimizer) func() {
		step := schedulers(o, optim.LinearLR(0.1, 1, 6), optim.StepLR(4, 0.5))
		plateau := optim.NewReduceLROnPlateau(o, 0.1, 3)
		return func() { step(); plateau.Step(1) }
	}
	unbroken := optim.NewSGD(newPair(), 1)
	step := build(unbroken)
	ratesOver(unbroken, step, 3)
	dict, err := unbroken.StateDict()
	expect.NoError(t, err)
	want := ratesOver(unbroken, step, 8)

	before, after := optim.NewSGD(newPair(), 1), optim.NewSGD(newPair(), 1)
	step = build(before)
	expect.NoError(t, before.LoadStateDict(dict))
	wantClose(t, ratesOver(before, step, 8), want...)
	expect.NoError(t, after.LoadStateDict(dict))
	wantClose(t, ratesOver(after, build(after), 8), want...)
}

func TestScheduleThatWouldStartAgainIsRefused(t *testing.T) {
	m := newPair()
	o := optim.NewSGD(m, 1)
	ratesOver(o, schedulers(o, optim.ExponentialLR(0.5)), 2)
	dict, err := o.StateDict()
	expect.NoError(t, err)
	version1 := map[string]*tensor.Tensor{"rate": dict["rate"]}
	for _, saved := range []map[string]*tensor.Tensor{dict, version1} {
		for _, early := range []bool{true, false} {
			o = optim.NewSGD(m, 1)
			var s *optim.Scheduler
			if early {
				s = optim.NewScheduler(o, optim.LinearLR(0.1, 1, 5))
			}
			if expect.NoError(t, o.LoadStateDict(saved)); !early {
				s = optim.NewScheduler(o, optim.LinearLR(0.1, 1, 5))
			}
			give(t, m.A, 1, 1)
			wantRefusal(t, o, "call its Restart")
			expect.Error(t, tensor.Try(s.Step), "call its Restart")
			s.Restart()
			wantClose(t, []float64{o.Rate()}, 0.025)
			expect.NoError(t, o.Step())
			o.ZeroGrad()
		}
	}
}

func TestFinishedScheduleIsMadeLonger(t *testing.T) {
	o := optim.NewSGD(newPair(), 1)
	s := optim.NewScheduler(o, optim.LinearLR(1, 0, 2))
	ratesOver(o, s.Step, 2)
	dict, err := s.StateDict()
	expect.NoError(t, err)
	s = optim.NewScheduler(o, optim.LinearLR(1, 0, 4))
	expect.NoError(t, s.LoadStateDict(dict))
	wantClose(t, ratesOver(o, s.Step, 3), 0.5, 0.25, 0)
}
