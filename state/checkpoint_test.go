package state_test

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// momentum is a part that hands out its live tensor, and loads in place.
type momentum struct {
	velocity *tensor.Tensor
	refuse   bool
}

func (m *momentum) StateDict() (map[string]*tensor.Tensor, error) {
	return state.Dict{"head.bias.velocity": m.velocity}, nil
}

func (m *momentum) LoadStateDict(dict map[string]*tensor.Tensor) error {
	if m.refuse {
		return errors.New("refused")
	}
	m.velocity.CopyFrom(dict["head.bias.velocity"])
	return nil
}

type progress struct {
	Step  int64
	Best  float64
	Words []string
}

type run struct {
	model               *net
	optimizer, schedule *momentum
	progress            progress
}

func newRun() *run {
	return &run{model: newNet(), optimizer: &momentum{velocity: tensor.Randn(4)}, schedule: &momentum{velocity: tensor.Randn(1)}}
}

func (r *run) checkpoint() state.Checkpoint {
	return state.Checkpoint{
		Model:  r.model,
		Parts:  map[string]state.Part{"optimizer": r.optimizer, "schedule": r.schedule},
		Values: map[string]any{"progress": &r.progress},
	}
}

func (r *run) step() {
	r.optimizer.velocity.AddInPlace(tensor.Factory{Generator: r.model.Noise}.Randn(4)).AddInPlace(tensor.Randn(4))
	r.model.Head.Bias.Stored().Detach().SubInPlace(r.optimizer.velocity)
	r.progress.Step++
}

// everything is all that a checkpoint covers.
func (r *run) everything() []any {
	return []any{
		snapshot(r.model), r.optimizer.velocity.Clone(), r.schedule.velocity.Clone(), r.progress,
		r.model.Hidden.Weight.Trainable(), r.model.Head.Weight.Trainable(), r.model.Hidden.Weight.Grad() != nil,
		expect.Must(r.model.Noise.MarshalBinary()), expect.Must(tensor.DefaultGenerator().MarshalBinary()),
	}
}

func savedRun(t *testing.T) (*run, string) {
	r, path := newRun(), temp(t, "run.ckpt")
	r.model.Hidden.Weight.SetTrainable(false)
	r.progress = progress{Step: 1<<60 + 1, Best: 0.1, Words: []string{"<eos>", "é\x00\n"}}
	r.step()
	expect.NoError(t, r.checkpoint().Save(path))
	return r, path
}

func TestResumedRunHasTheSameBits(t *testing.T) {
	unbroken, path := savedRun(t)
	unbroken.step()
	want := unbroken.everything()

	resumed := newRun()
	resumed.model.Head.Weight.SetTrainable(false)
	expect.NoError(t, grad.Backward(resumed.model.Hidden.Weight.Value().Sum()))
	resumed.progress.Words = []string{"a", "b", "c"}
	expect.NoError(t, resumed.checkpoint().Restore(path))
	resumed.step()
	equal(t, resumed.everything(), want)
}

func TestFailedRestoreChangesNothing(t *testing.T) {
	_, path := savedRun(t)
	for words, spoil := range map[string]func(*run, *state.Checkpoint){
		`part "schedule": refused`: func(r *run, _ *state.Checkpoint) { r.schedule.refuse = true },
		`has the parts`:            func(_ *run, c *state.Checkpoint) { delete(c.Parts, "optimizer") },
		`"head.weight" has shape`:  func(r *run, _ *state.Checkpoint) { r.model.Head = newLinear(5, 4) },
		`value "vocabulary"`:       func(_ *run, c *state.Checkpoint) { c.Values["vocabulary"] = new([]string) },
		`through a pointer`:        func(r *run, c *state.Checkpoint) { c.Values["progress"] = r.progress },
		`unknown field "Best"`:     func(_ *run, c *state.Checkpoint) { c.Values["progress"] = new(struct{ Step int64 }) },
		`random streams ["noise"]`: func(r *run, c *state.Checkpoint) {
			c.Model = &buffers{Tensors: snapshot(r.model)}
		},
	} {
		r := newRun()
		c := r.checkpoint()
		spoil(r, &c)
		expect.NoError(t, grad.Backward(r.model.Hidden.Weight.Value().Sum()))
		before := r.everything()
		expect.Error(t, c.Restore(path), words)
		equal(t, r.everything(), before)
	}
}

func TestCheckpointGivesItsModelAndValues(t *testing.T) {
	r, path := savedRun(t)
	var part struct{ Words []string }
	expect.NoError(t, state.ReadValue(path, "progress", &part))
	equal(t, part.Words, r.progress.Words)

	m, head := newNet(), newLinear(3, 4)
	expect.NoError(t, state.Load(path, m))
	equal(t, snapshot(m), snapshot(r.model))
	expect.NoError(t, state.Load(path, head, state.Subtree("model.head")))
	equal(t, snapshot(head), snapshot(r.model.Head))

	weights, m := temp(t, "weights.safetensors"), newNet()
	expect.NoError(t, opened(t, path).SaveAs(weights, state.Subtree("model")))
	expect.NoError(t, state.Load(weights, m))
	equal(t, snapshot(m), snapshot(r.model))
	expect.Error(t, r.checkpoint().Restore(weights), "not a training checkpoint")
}

func TestNewerCheckpointIsRefused(t *testing.T) {
	r, path := savedRun(t)
	newer := bytes.Replace(expect.Must(os.ReadFile(path)), []byte(`"strut.checkpoint":"2"`), []byte(`"strut.checkpoint":"3"`), 1)
	expect.NoError(t, os.WriteFile(path, newer, 0o666))
	for _, err := range []error{r.checkpoint().Restore(path), state.Load(path, r.model), state.ReadValue(path, "progress", new(progress))} {
		expect.Error(t, err, "version 3, newer")
	}
}

func TestValuesMustSurviveJSON(t *testing.T) {
	r, path := savedRun(t)
	save := func(value any) error {
		return state.Checkpoint{Model: r.model, Values: map[string]any{"v": value}}.Save(path)
	}
	for _, lossy := range []any{&[]string{"caf\xe9"}, &struct{ hidden int }{1}, map[string]any{"step": 3}} {
		expect.Error(t, save(lossy), `value "v"`, "would not come back the same")
	}
	expect.NoError(t, newRun().checkpoint().Restore(path))
	for _, exact := range []any{new(time.Now()), &[][]byte{[]byte("caf\xe9")}, 3} {
		expect.NoError(t, save(exact))
	}
}

// The file was written once, by the first release, and is never written again.
func TestVersion1CheckpointOpensWhole(t *testing.T) {
	r := newRun()
	expect.NoError(t, r.checkpoint().Restore("testdata/checkpoint-v1.safetensors"))
	count := func(from float64, shape ...int) *tensor.Tensor {
		x := tensor.Zeros(shape...)
		return tensor.Arange(from, from+float64(x.Numel()), 1).Reshape(shape...)
	}
	equal(t, r.everything(), []any{
		state.Dict{
			"hidden.weight": count(0, 3, 2), "hidden.bias": count(10, 3), "norm.running_mean": count(20, 3),
			"norm.num_batches_tracked": tensor.Scalar(int64(30)), "head.weight": count(40, 4, 3), "head.bias": count(60, 4),
		},
		count(70, 4), count(80, 1), progress{Step: 90, Best: 0.1, Words: []string{"<eos>", "é"}}, false, true, false,
		expect.Must(tensor.NewGenerator(1).MarshalBinary()), expect.Must(tensor.NewGenerator(2).MarshalBinary()),
	})
}

func TestOptimizerStateFollowsNamesNotOrder(t *testing.T) {
	type swapped struct {
		module.Base
		Bias, Weight *grad.Parameter
	}
	step := func(o *optim.Optimizer, weight, bias *grad.Parameter) {
		weight.ZeroGrad()
		bias.ZeroGrad()
		expect.NoError(t, grad.Backward(weight.Value().Exp().Add(bias.Value().Tanh()).Sum()))
		expect.NoError(t, o.Step())
	}
	parameter := func() *grad.Parameter { return grad.NewParameter(tensor.Randn(3)) }
	a, b := &linear{Weight: parameter(), Bias: parameter()}, &swapped{Weight: parameter(), Bias: parameter()}
	adamA, adamB, path := optim.NewAdam(a, 0.1), optim.NewAdam(b, 0.5), temp(t, "run.safetensors")
	step(adamA, a.Weight, a.Bias)
	expect.NoError(t, state.Checkpoint{Model: a, Parts: map[string]state.Part{"adam": adamA}}.Save(path))
	expect.NoError(t, state.Checkpoint{Model: b, Parts: map[string]state.Part{"adam": adamB}}.Restore(path))
	step(adamA, a.Weight, a.Bias)
	step(adamB, b.Weight, b.Bias)
	equal(t, snapshot(b), snapshot(a))
}
