package optim_test

import (
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

func TestStateOfOtherOptionsIsRefusedUnlessMeant(t *testing.T) {
	m := newPair()
	o := optim.NewAdamW(m, 0.1)
	train(t, o, 2, m.A, m.B)
	dict, err := o.StateDict()
	expect.NoError(t, err)
	for phrase, opt := range map[string]optim.Option{
		"Betas(0.9, 0.999), and this AdamW has Betas(0.5, 0.9)": optim.Betas(0.5, 0.9),
		"AMSGrad(false)":                       optim.AMSGrad(),
		`"b" was saved with WeightDecay(0.01)`: optim.Group(optim.Under("b"), optim.WeightDecay(0)),
		`"a" was saved with Rate(1 times`:      optim.Group(optim.Under("a"), optim.Rate(1)),
	} {
		err := optim.NewAdamW(m, 0.1, opt).LoadStateDict(dict)
		expect.Error(t, err, phrase)
		expect.Error(t, err, "optim.Retuned()")
		meant := optim.NewAdamW(m, 0.1, opt, optim.Retuned())
		expect.NoError(t, meant.LoadStateDict(dict))
		train(t, meant, 1, m.A)
		wantClose(t, numbersOf(t, meant)["a.step"], 3)
	}
	expect.Error(t, optim.NewAdam(m, 0.1).LoadStateDict(dict), "saved by AdamW, and this is Adam")
	expect.NoError(t, optim.NewAdam(m, 0.1, optim.Retuned()).LoadStateDict(dict))
}

func TestEMAFollowsBuffers(t *testing.T) {
	m := newHolder(1)
	expect.NoError(t, module.To(m, tensor.BFloat16))
	m.Mask = tensor.Ones(1)
	ema, resumed := optim.NewEMA(m, 0.5), optim.NewEMA(m, 0.5)
	average := ema.Model()
	empty, err := ema.StateDict()
	expect.NoError(t, err)

	m.Mask.Zero()
	m.Buffer = tensor.Full(3, 2).To(tensor.BFloat16)
	expect.NoError(t, ema.Update())
	m.Buffer.Zero() // The average has a copy.
	wantClose(t, tensor.ToSlice[float64](average.Mask), 0)
	wantClose(t, tensor.ToSlice[float64](average.Buffer), 3, 3)
	if average.Buffer.DType() != tensor.Float32 {
		t.Errorf("the float32 average has a %v buffer", average.Buffer.DType())
	}

	dict, err := ema.StateDict()
	expect.NoError(t, err)
	expect.NoError(t, resumed.LoadStateDict(dict))
	expect.Error(t, resumed.LoadStateDict(nil), `"w" is missing`)
	wantClose(t, tensor.ToSlice[float64](resumed.Model().Buffer), 3, 3)
	expect.NoError(t, resumed.LoadStateDict(empty))

	m.Mask, m.Buffer = tensor.Full(7, 3), nil
	expect.NoError(t, ema.Update())
	wantClose(t, tensor.ToSlice[float64](average.Mask), 7, 7, 7)
	if average.Buffer != nil || resumed.Model().Buffer != nil {
		t.Error("a buffer that has gone is still in the average")
	}
}
