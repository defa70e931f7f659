package dist

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type net struct {
	module.Base
	In, Tied, Turned, Rare, Unused, Frozen *grad.Parameter
	Seen                                   *tensor.Tensor `nn:"buffer"`
	Stream                                 *tensor.Generator
}

func newNet(seed int, f tensor.Factory) *net {
	f.Generator = tensor.NewGenerator(uint64(seed))
	random := func(shape ...int) *grad.Parameter { return grad.NewParameter(f.Randn(shape...)) }
	n := &net{
		In: random(4, 4), Turned: grad.NewParameter(f.Randn(4, 4).T().Detach()),
		Rare: random(), Unused: random(2), Frozen: random(4),
		Seen: f.Randn(3), Stream: f.Generator.Split(),
	}
	n.Tied = n.In
	n.Frozen.SetTrainable(false)
	return module.Register(n)
}

// loss is the mean over rows from to to of x. Only row 0 uses Rare.
func (n *net) loss(x *tensor.Tensor, from, to int) *tensor.Tensor {
	if from == to {
		return nil
	}
	y := x.Slice(0, from, to).MatMul(n.In.Value()).Tanh().MatMul(n.Turned.Value()).Tanh().MatMul(n.Tied.Value()).Add(n.Frozen.Value())
	sum := y.Square().Sum()
	if from == 0 {
		sum = sum.Add(y.Select(0, 0).Mul(n.Rare.Value()).Sum())
	}
	return sum.DivScalar(float64(to - from))
}

func near(key string, got, want *tensor.Tensor, tolerance float64) error {
	if got == nil || want == nil {
		if got != want {
			return fmt.Errorf("%s is %v, want %v", key, got, want)
		}
		return nil
	}
	got, want = got.Detach().To(tensor.Float64), want.Detach().To(tensor.Float64)
	if gap := got.Sub(want).Square().Sum().Sqrt().Item(); !(gap <= tolerance*want.Square().Sum().Sqrt().Item()) {
		return fmt.Errorf("%s is %v, want %v", key, got, want)
	}
	return nil
}

func sameGradients(got, want *net, tolerance float64) (err error) {
	for key, p := range module.Parameters(want) {
		q, _ := module.Lookup[*grad.Parameter](got, key)
		err = cmp.Or(err, near(key, q.Stored(), p.Stored(), tolerance),
			near("the gradient of "+key, q.Grad(), p.Grad(), tolerance))
	}
	return err
}

// trainBoth trains across w and alone. Rank r takes its rows in r+1 parts, some of them empty.
func trainBoth(w *World, dtype tensor.DType, tolerance float64, batches ...int) error {
	device, err := deviceOf(w)
	if err != nil {
		return err
	}
	f := tensor.Factory{DType: dtype, Device: device, Generator: tensor.NewGenerator(9)}
	shared, alone := newNet(w.Rank(), f), newNet(0, f)
	replica, err := w.Replicate(shared)
	if err != nil {
		return err
	}
	if err := near("the buffer", shared.Seen, alone.Seen, 0); err != nil {
		return err
	}
	optimizers := []*optim.Optimizer{
		optim.NewSGD(shared, 0.01, optim.WeightDecay(0.1)),
		optim.NewSGD(alone, 0.01, optim.WeightDecay(0.1)),
	}
	for step, rows := range batches {
		x := f.Randn(rows, 4)
		first, count, parts := rows*w.Rank()/w.Size(), rows*(w.Rank()+1)/w.Size()-rows*w.Rank()/w.Size(), w.Rank()+1+step%2
		for part := range parts {
			differentiate, from, to := replica.Accumulate, first+count*part/parts, first+count*(part+1)/parts
			if part == parts-1 {
				differentiate = replica.Backward
			}
			if err := differentiate(shared.loss(x, from, to), to-from); err != nil {
				return err
			}
		}
		if err := cmp.Or(grad.Backward(alone.loss(x, 0, rows)), sameGradients(shared, alone, tolerance)); err != nil {
			return fmt.Errorf("%v, step %d: %w", dtype, step, err)
		}
		for _, optimizer := range optimizers {
			if step == 1 {
				continue // gradients that are not dropped add up, as with grad.Backward
			}
			if err := optimizer.Step(); err != nil {
				return err
			}
			optimizer.ZeroGrad()
		}
	}
	copies, err := w.Gather(shared.In.Stored())
	for _, theirs := range copies {
		err = cmp.Or(err, near("another rank's weight", theirs, shared.In.Stored(), 0))
	}
	return err
}

func TestRanksGiveTheResultOfTheJoinedBatch(t *testing.T) {
	batches := []int{12, 7, 13, 1, 2, 5}
	onRanks(t, "", func(w *World) error { return trainBoth(w, tensor.Float32, 1e-4, batches...) })
	onRanks(t, "", func(w *World) error { return trainBoth(w, tensor.Float64, 1e-12, batches...) })
	onRanks(t, "", func(w *World) error { return trainBoth(w, tensor.Float16, 1e-2, 7) })
	onRanks(t, "", func(*World) error {
		return trainBoth(&World{}, tensor.Float64, 1e-12, batches...)
	})
	onRanks(t, "", func(*World) error { return trainBoth(&World{}, tensor.Float32, 0, 7) })
}

type stack struct {
	module.Base
	Weights []*grad.Parameter
}

func TestBucketsLeaveWhileThePassRuns(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		device, err := deviceOf(w)
		if err != nil {
			return err
		}
		f, model := tensor.Factory{Device: device}, &stack{}
		for _, size := range []int{3, bucketBytes / 4, 5, 2} { // the last is unused, and must not hold up the rest
			model.Weights = append(model.Weights, grad.NewParameter(f.Ones(size)))
		}
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		early, sent := model.Weights[0].Value().Sum(), -1
		grad.Hook(early, func(*tensor.Tensor) *tensor.Tensor {
			if comm, ok := w.comm.(*goroutineComm); ok {
				sent = len(comm.sums)
			}
			return nil
		})
		loss := early.Add(model.Weights[1].Value().Sum()).Add(model.Weights[2].Value().Sum()).MulScalar(float64(w.Rank()))
		if err := replica.Backward(loss, 1); err != nil {
			return err
		}
		if launched == nil && sent != 2 {
			return fmt.Errorf("%d buckets left before the first layer's turn, want 2", sent)
		}
		for _, p := range model.Weights[:3] {
			err = cmp.Or(err, near("a gradient", p.Grad(), p.Stored().Detach().MulScalar(float64(w.Size()-1)/2), 1e-6))
		}
		return err
	})
}

func TestStreamsDifferAndFollowFromTheFirst(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		x := tensor.Ones(1, 4)
		drawAndStep := func(model *net, steps int) (draws []int64, err error) {
			replica, err := w.Replicate(model)
			if err != nil {
				return nil, err
			}
			defer replica.Close()
			for range steps {
				stream := model.Stream
				if w.Rank() == 0 {
					stream = stream.Clone() // as with an empty shard
				}
				draws = append(draws, int64(stream.Uint64()))
				err = cmp.Or(err, replica.Backward(model.loss(x, 0, 1), 1))
			}
			return draws, err
		}
		whole, err1 := drawAndStep(newNet(0, tensor.Factory{}), 4)
		broken := newNet(0, tensor.Factory{})
		before, err2 := drawAndStep(broken, 2)
		if w.Rank() > 0 {
			broken = newNet(5, tensor.Factory{}) // only rank 0 was saved
		}
		after, err3 := drawAndStep(broken, 2)
		all, err4 := w.Gather(tensor.FromSlice(whole))
		if err := cmp.Or(err1, err2, err3, err4); err != nil {
			return err
		}
		draws := tensor.ToSlice[int64](tensor.Cat(0, all...))
		if slices.Sort(draws); !slices.Equal(whole, append(before, after...)) || len(slices.Compact(draws)) != 4*w.Size() {
			return fmt.Errorf("drew %v unbroken, %v and %v resumed, and %v on all ranks",
				whole, before, after, all)
		}
		return nil
	})
}
