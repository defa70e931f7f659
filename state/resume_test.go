package state_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A course is a run with most of what a checkpoint can hold, and the same in every process.
type course struct {
	state.Checkpoint
	student, critic *linear
	step            func() error
}

func newCourse() *course {
	fixed := func(dtype tensor.DType) *linear {
		weight, bias := tensor.Arange(1, 3, 1).To(dtype), tensor.Ones(1).To(dtype)
		return module.Register(&linear{Weight: grad.NewParameter(weight), Bias: grad.NewParameter(bias)})
	}
	c := &course{student: fixed(tensor.Float32), critic: fixed(tensor.BFloat16)}
	adam := optim.NewAdamW(c.student, 0.1, optim.Group(optim.Under("bias"), optim.Rate(0.2)))
	sgd := optim.NewSGD(c.critic, 1.0/16, optim.Momentum(0.5))
	cosine, average := optim.NewScheduler(adam, optim.CosineAnnealingLR(8, 0)), optim.NewEMA(c.student, 0.5)
	c.Checkpoint = state.Checkpoint{
		Model: c.student,
		Parts: map[string]state.Part{"student": adam, "critic": sgd, "cosine": cosine, "average": average},
	}
	c.step = func() error {
		defer cosine.Step()
		adam.ZeroGrad()
		sgd.ZeroGrad()
		loss := c.student.Weight.Value().Add(c.student.Bias.Value()).Square().Sum()
		return errors.Join(grad.Backward(loss), grad.Backward(c.critic.Weight.Value().Sum()),
			adam.Step(), sgd.Step(), average.Update())
	}
	return c
}

func (c *course) run(t *testing.T, steps int) *course {
	t.Helper()
	for range steps {
		expect.NoError(t, c.step())
	}
	return c
}

// numbers returns all of the course's state.
func (c *course) numbers() map[string]state.Dict {
	all := map[string]state.Dict{"student's weights": snapshot(c.student), "critic's weights": snapshot(c.critic)}
	for name, part := range c.Parts {
		all[name] = state.Dict{}
		for key, value := range expect.Must(part.StateDict()) {
			all[name][key] = value.Clone()
		}
	}
	return all
}

// Each file was written once, after three steps, by the first release of its format.
func TestEveryVersionResumes(t *testing.T) {
	for _, path := range []string{"testdata/course-v1.safetensors", "testdata/course-v2.safetensors"} {
		resumed, want := newCourse(), newCourse().run(t, 6).numbers()
		expect.NoError(t, resumed.Restore(path))
		if opened(t, path).Metadata()["strut.checkpoint"] == "1" { // it has one model
			expect.NoError(t, state.LoadDict(snapshot(newCourse().run(t, 3).critic), resumed.critic))
		}
		got := resumed.run(t, 3).numbers()
		for name, dict := range want {
			equal(t, len(got[name]), len(dict))
			for key, value := range dict {
				if !got[name][key].To(tensor.Float64).AllClose(value.To(tensor.Float64), 1e-6, 0) {
					t.Errorf("%s: %s of %s is %v, want %v", path, key, name, got[name][key], value)
				}
			}
		}
	}
}

func TestResumedCourseSavesTheSameBytes(t *testing.T) {
	for _, leftOut := range []string{"", "cosine"} {
		unbroken, resumed := newCourse(), newCourse()
		delete(unbroken.Parts, leftOut)
		delete(resumed.Parts, leftOut)
		first, second := temp(t, "first.safetensors"), temp(t, "second.safetensors")
		expect.NoError(t, unbroken.run(t, 3).Save(first))
		expect.NoError(t, resumed.Restore(first))
		expect.NoError(t, unbroken.run(t, 9).Save(first))
		expect.NoError(t, resumed.run(t, 9).Save(second))
		if !bytes.Equal(expect.Must(os.ReadFile(first)), expect.Must(os.ReadFile(second))) {
			t.Errorf("with %q left out, the files differ", leftOut)
		}
	}
}

func TestEveryOptimizedModelIsWhole(t *testing.T) {
	build := func() (*tiedNet, *net, state.Checkpoint) {
		outer := module.Register(&tiedNet{Embed: newLinear(2, 3), Head: newLinear(2, 3)})
		other := newNet()
		return outer, other, state.Checkpoint{Model: outer.Embed, Parts: map[string]state.Part{
			"outer": optim.NewSGD(outer, 1), "head": optim.NewSGD(outer.Head, 1), "other": optim.NewSGD(other, 1),
		}}
	}
	outer, other, saved := build()
	module.PinEval(other.Norm)
	module.Freeze(other.Hidden)
	path := temp(t, "run.safetensors")
	expect.NoError(t, saved.Save(path))

	outerAgain, otherAgain, restored := build()
	module.PinEval(otherAgain)
	expect.NoError(t, restored.Restore(path))
	equal(t, []state.Dict{snapshot(outerAgain), snapshot(otherAgain)}, []state.Dict{snapshot(outer), snapshot(other)})
	equal(t, otherAgain.Noise.Uint64(), other.Noise.Uint64())
	equal(t, otherAgain.Hidden.Weight.Trainable(), false)
	equal(t, []bool{module.Pinned(otherAgain.Norm), otherAgain.Head.Training()}, []bool{true, true})

	alone := newNet()
	expect.NoError(t, state.Load(path, alone, state.Subtree("trained.other.model")))
	equal(t, snapshot(alone), snapshot(other))
}

func TestDivergedModelIsNotSaved(t *testing.T) {
	path := temp(t, "run.safetensors")
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		c := newCourse()
		expect.NoError(t, c.Save(path))
		good := expect.Must(os.ReadFile(path))
		c.critic.Bias.Stored().Detach().Fill(bad)
		expect.Error(t, c.Save(path), `part "critic"`, `"bias"`, "AllowNonFinite")
		equal(t, expect.Must(os.ReadFile(path)), good)
		c.AllowNonFinite = true
		expect.NoError(t, c.Save(path))
	}
	m := newNet()
	m.Head.Weight.Stored().Detach().Fill(math.MaxFloat32)
	m.Norm.RunningMean.Fill(math.Inf(1))
	expect.NoError(t, state.Checkpoint{Model: m}.Save(path))
	m.Norm.RunningMean.Fill(math.NaN())
	expect.Error(t, state.Checkpoint{Model: m}.Save(path), `"norm.running_mean"`)
}

func TestDamageAnywhereIsRefusedAndChangesNothing(t *testing.T) {
	path := temp(t, "run.safetensors")
	expect.NoError(t, newCourse().run(t, 3).Save(path))
	file, c := expect.Must(os.ReadFile(path)), newCourse().run(t, 1)
	before := c.numbers()
	for i := 0; i < len(file); i += 5 {
		damaged := bytes.Clone(file)
		damaged[i] ^= 1
		expect.NoError(t, os.WriteFile(path, damaged, 0o666))
		if c.Restore(path) == nil {
			t.Fatalf("restored with byte %d changed", i)
		}
	}
	equal(t, c.numbers(), before)
	equal(t, c.run(t, 2).numbers(), newCourse().run(t, 3).numbers())
}

func TestChecksumsCoverLoadsAndSurviveConversion(t *testing.T) {
	m := &tiedNet{Embed: newLinear(2, 3)}
	m.Head = m.Embed
	m.Embed.Bias.Stored().Detach().Fill(1)
	path, copied := temp(t, "run.safetensors"), temp(t, "copy.safetensors")
	expect.NoError(t, state.Checkpoint{Model: m}.Save(path))
	expect.NoError(t, opened(t, path).SaveAs(copied, state.Metadata(map[string]string{"note": "a copy"})))
	expect.NoError(t, state.Checkpoint{Model: m}.Restore(copied))

	one := []byte{0, 0, 0x80, 0x3f}
	expect.NoError(t, os.WriteFile(path, bytes.Replace(expect.Must(os.ReadFile(path)), one, make([]byte, 4), 1), 0o666))
	expect.Error(t, state.Load(path, m), "bias", "checksum")
	expect.Error(t, opened(t, path).SaveAs(copied, state.Subtree("model")), "checksum")
}
