package module_test

import (
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type family struct {
	module.Base
	mu      sync.Mutex
	Alias   *scale // into Values, and met before it
	Values  []scale
	Tail    []scale
	ByName  map[string]layer
	Tied    *grad.Parameter
	Mean    *tensor.Tensor `nn:"buffer"`
	Same    *tensor.Tensor `nn:"buffer"`
	First   *tensor.Tensor `nn:"buffer,transient"` // a view of Mean
	Count   *tensor.Tensor `nn:"buffer"`
	Loose   *tensor.Tensor //strutvet:ignore untracked on purpose
	scratch *tensor.Tensor `nn:"ignore"`
	self    module.Module  `nn:"ignore"`
	noise   *tensor.Generator
	sizes   []int
}

func newFamily() *family {
	m := &family{
		Values: []scale{*newScale(), *newScale()},
		Mean:   vector(1, 2), Count: tensor.FromSlice([]int64{7}, 1),
		Loose: vector(4, 4), scratch: vector(5), noise: tensor.NewGenerator(1), sizes: []int{1},
	}
	m.Alias, m.Tail, m.Tied = &m.Values[1], m.Values[1:], m.Values[0].W
	m.ByName = map[string]layer{"a": &m.Values[0], "b": newScale()}
	m.Same, m.First, m.self = m.Mean, m.Mean.Narrow(0, 0, 1), m
	return module.Register(m)
}

func TestCloneKeepsTiesAndSharesNoState(t *testing.T) {
	m := newFamily()
	expect.NoError(t, grad.Backward(m.Values[0].Forward(vector(1, 1)).Sum()))
	module.Freeze(m.Alias)
	module.PinEval(m.Alias)
	m.noise.Uint64()
	m.mu.Lock()
	c := module.Clone(m)
	m.mu.Unlock()

	module.Train(c)
	for what, holds := range map[string]bool{
		"a pointer into a slice":  c.Alias == &c.Values[1] && c.Alias != m.Alias,
		"a slice of a slice":      &c.Tail[0] == c.Alias,
		"a module in a map":       c.ByName["a"] == &c.Values[0] && c.ByName["b"] != m.ByName["b"],
		"a tied parameter":        c.Tied == c.Values[0].W && c.Tied != m.Tied,
		"a tied buffer":           c.Same == c.Mean && c.Mean != m.Mean,
		"an ignored back pointer": c.self == c,
		"an ignored tensor":       c.scratch == m.scratch,
		"frozen flags":            c.Tied.Trainable() && !c.Alias.W.Trainable(),
		"pins":                    c.Training() && !c.Alias.Training(),
		"no gradient":             c.Tied.Grad() == nil && m.Tied.Grad() != nil,
		"the stream":              c.noise != m.noise && c.noise.Uint64() != m.noise.Uint64(),
		"a fresh lock":            c.mu.TryLock(),
	} {
		if !holds {
			t.Errorf("the clone gets this wrong: %s", what)
		}
	}

	expect.Values(t, c.Tied.Value(), 2, 3)
	expect.NoError(t, c.Tied.Set(vector(0, 0)))
	c.First.Fill(9)
	c.Loose.Zero()
	c.sizes[0] = 2
	delete(c.ByName, "b")
	expect.Values(t, c.Mean, 9, 2)
	expect.Values(t, m.Mean, 1, 2)
	expect.Values(t, m.Tied.Value(), 2, 3)
	expect.Values(t, m.Loose, 4, 4)
	if m.sizes[0] != 1 || len(m.ByName) != 2 {
		t.Error("changing the clone changed the original")
	}
}

func TestCloneOfARingOfPlainStructs(t *testing.T) {
	a, b := &link{}, &link{}
	a.To, b.To = []any{b, newScale()}, []any{a}
	c := module.Clone(hold(a))
	if next := c.V.To[0].(*link); next == b || next.To[0] != c.V || c.V.To[1] == a.To[1] {
		t.Error("the clone leads back into the original")
	}
}

func TestCloneRedirectsAnIgnoredListOfLayers(t *testing.T) {
	type net struct {
		module.Base
		Inner  *scale
		order  []*scale          `nn:"ignore"`
		byName map[string]*scale `nn:"ignore"`
	}
	inner, outside := newScale(), newScale()
	twin := module.Clone(module.Register(&net{
		Inner: inner, order: []*scale{inner, outside}, byName: map[string]*scale{"a": inner},
	}))
	if twin.order[0] != twin.Inner || twin.byName["a"] != twin.Inner || twin.order[1] != outside {
		t.Error("the clone would run the original's layer, or a copy of one outside it")
	}
}
