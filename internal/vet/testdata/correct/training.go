package correct

import (
	"fmt"
	"slices"
	"sync"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

type T = *tensor.Tensor

type Patient struct {
	module.Base
	Body, Head *nn.Linear `nn:",optional"`
	Late       nn.Layer   `nn:",optional"`
	ByWidth    map[int]*nn.Linear
	Grown      []nn.Layer
	Scale      float64
	Act        func(T) T
	OnStep     func()
	Outside    func(T) T `nn:"ignore"`
	once       sync.Once
}

func (p *Patient) body() *nn.Linear { return p.Body }

// Forward builds only what learns nothing.
func (p *Patient) Forward(x T) T {
	x = nn.NewSequential(p.body(), nn.NewReLU(), nn.NewFlatten()).Forward(x)
	x = nn.NewLayerNorm(1, nn.NoAffine()).Forward(x)
	at := func(i int) nn.Layer { return slices.Clone(p.Grown)[i] }
	found, _ := module.Lookup[*nn.Linear](p, "body")
	return nn.NewCrossEntropyLoss().Forward(at(0).Forward(found.Forward(x)), x)
}

// ForwardLazily builds each layer once, in a field where the optimizer finds it.
func (p *Patient) ForwardLazily(x T) T {
	if p.Head == nil {
		p.build(x.Size(1))
	}
	p.once.Do(func() { p.Late = nn.NewSequential(nn.NewLinear(1, 1)) })
	for len(p.Grown) < x.Size(0) {
		p.Grown = append(p.Grown, nn.NewLinear(1, 1))
	}
	return p.headFor(1).Forward(x)
}

func (p *Patient) build(width int) { p.Head = nn.NewLinear(width, 1) }

func (p *Patient) headFor(width int) *nn.Linear {
	if head, ok := p.ByWidth[width]; ok {
		return head
	}
	head := nn.NewLinear(width, 1)
	p.ByWidth[width] = head
	return head
}

// ForwardAdapted trains what it builds.
func (p *Patient) ForwardAdapted(x T) (T, error) {
	adapter := nn.NewLinear(1, 1)
	return adapter.Forward(x), optim.NewSGD(adapter, 0.1).Step()
}

type evaluation struct{ predict func(T) T }

func harmlessClosures(p *Patient, x T) evaluation {
	relu, mask := nn.NewReLU(), tensor.Ones(1)
	var tanh nn.Layer = nn.NewTanh()
	nn.NewFunc("", func(x T) T { return tanh.Forward(relu.Forward(x)).Mul(mask).MulScalar(p.Scale) })
	nn.WithActivation(relu.Forward)
	p.Act, p.Outside = T.GELU, p.Body.Forward
	p.OnStep = func() { fmt.Println(module.Summary(p)) }
	grad.Infer(p.Forward, x)
	defer x.Zero()
	return evaluation{predict: p.Forward}
}

type loop struct {
	schedule *optim.Scheduler
	Shared   *optim.Scheduler
}

func (l *loop) epoch() { l.schedule.Step() }

func advance(s interface{ Step() }) { s.Step() }

func same[V any](v V) V { return v }

func NewDecay(o *optim.Optimizer) *optim.Scheduler {
	return optim.NewScheduler(o, optim.StepLR(1, 0.5))
}

func steppedSchedulers(o *optim.Optimizer, decay optim.Schedule, run func(*optim.Scheduler)) (*loop, func()) {
	direct := optim.NewReduceLROnPlateau(o, 0.1, 2)
	direct.Step(1)
	advance(optim.NewScheduler(o, decay))
	run(optim.NewScheduler(o, decay))
	same(NewDecay(o)).Step()
	all := []*optim.Scheduler{optim.NewScheduler(o, decay)}
	all = append(all, NewDecay(o))
	for _, s := range all {
		s.Step()
	}
	return &loop{schedule: optim.NewScheduler(o, decay), Shared: NewDecay(o)}, NewDecay(o).Step
}
