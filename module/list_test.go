//strutvet:ignore these models break the rules on purpose

package module_test

import (
	"container/list"
	"context"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type pair struct{ a, B *grad.Parameter }

type ring struct {
	Next *ring `nn:",optional"`
	W    *grad.Parameter
}

func TestParametersAreFoundInEveryContainer(t *testing.T) {
	type name string
	p := func() *grad.Parameter { return parameter(1) }
	closed := &ring{W: p()}
	closed.Next = &ring{W: p(), Next: closed}
	selfish := []any{p(), nil}
	selfish[1] = selfish
	var cell any
	cell = &cell
	shared := []*grad.Parameter{p(), p()}
	for title, c := range map[string]struct {
		model module.Module
		keys  string
	}{
		"pointer":            {hold(newScale()), "v.w"},
		"value":              {hold(*newScale()), "v.w"},
		"interface":          {hold[layer](newScale()), "v.w"},
		"parameter in any":   {hold[any](p()), "v"},
		"values in slice":    {hold([]scale{*newScale(), *newScale()}), "v.0.w v.1.w"},
		"nested arrays":      {hold([1][2]*grad.Parameter{{p(), p()}}), "v.0.0 v.0.1"},
		"string keys":        {hold(map[name]layer{"b": newScale(), "a": newScale()}), "v.a.w v.b.w"},
		"integer keys":       {hold(map[int8]*grad.Parameter{10: p(), 9: p(), -1: p()}), "v.-1 v.9 v.10"},
		"unsigned keys":      {hold(map[uint]*grad.Parameter{10: p(), 9: p()}), "v.9 v.10"},
		"plain struct":       {hold(pair{p(), p()}), "v.a v.b"},
		"struct in map":      {hold(map[string]pair{"x": {p(), p()}}), "v.x.a v.x.b"},
		"struct in any":      {hold[any](pair{p(), p()}), "v.a v.b"},
		"modules under map":  {hold(map[string][]scale{"x": {*newScale()}}), "v.x.0.w"},
		"pointer to pointer": {hold(new(new(p()))), "v"},
		"pointer to slice":   {hold(&[]*scale{newScale()}), "v.0.w"},
		"mixed data":         {hold([]any{1, "x", p(), []int{2}, func() {}}), "v.2"},
		"prefix of a slice":  {hold([][]*grad.Parameter{shared[:1], shared}), "v.0.0 v.1.1"},
		"plain ring":         {hold(closed), "v.next.w v.w"},
		"slice in itself":    {hold(selfish), "v.0"},
		"pointer to itself":  {hold(cell), ""},
		"wrapper by value":   {hold[layer](struct{ *scale }{newScale()}), "v.w"},
		"empty":              {hold([]*scale(nil)), ""},
		"bare Base":          {&module.Base{}, ""},
	} {
		t.Run(title, func(t *testing.T) {
			wantKeys(t, module.Parameters(c.model), c.keys)
			wantKeys(t, module.Parameters(module.Clone(c.model)), c.keys)
		})
	}
}

func TestStandardContainersAreWalked(t *testing.T) {
	layers, s := list.New(), newScale()
	layers.PushBack(s)
	module.Eval(hold(layers))
	if s.Training() {
		t.Error("a layer in a list.List was skipped")
	}
}

func TestKeysFollowNamesAndTags(t *testing.T) {
	type common struct{ Shared *grad.Parameter }
	m := module.Register(&struct {
		module.Base
		common
		*scale
		QProj   *scale
		ln1     *scale
		Renamed *grad.Parameter            `nn:"param,name=weight_hh_l0"`
		Dotted  *scale                     `nn:",name=attention.self"`
		Layers  []layer                    `nn:",inline"`
		Gates   map[string]*grad.Parameter `nn:",inline"`
		Absent  *grad.Parameter            `nn:"param,optional"`
		Holes   []*scale                   `nn:",optional"`
		Skipped *scale                     `nn:"ignore"`
		Mean    *tensor.Tensor             `nn:"buffer"`
		masks   []*tensor.Tensor           `nn:"buffer,transient"`
		Cache   *tensor.Tensor
		noise   *tensor.Generator
	}{
		common: common{parameter(1)}, scale: newScale(),
		QProj: newScale(), ln1: newScale(), Renamed: parameter(1),
		Dotted: newScale(), Layers: []layer{newScale()},
		Gates: map[string]*grad.Parameter{"bias_l1": parameter(1)},
		Holes: []*scale{nil, newScale()}, Skipped: newScale(),
		Mean: vector(1), masks: []*tensor.Tensor{vector(1)},
		Cache: vector(1), noise: tensor.NewStream(),
	})
	wantKeys(t, module.Parameters(m),
		"shared w q_proj.w ln1.w weight_hh_l0 attention.self.w 0.w bias_l1 holes.1.w")
	wantKeys(t, module.Buffers(m), "mean masks.0")
	wantKeys(t, module.Streams(m), "noise")
	wantKeys(t, module.Children(m), "q_proj ln1 attention.self 0 holes.1")
	wantKeys(t, module.Modules(m), " q_proj ln1 attention.self 0 holes.1")
	for key, p := range module.Parameters(m) {
		if found, err := module.Lookup[*grad.Parameter](m, key); found != p {
			t.Errorf("Lookup(%q) = %v, %v", key, found, err)
		}
	}
	module.Eval(m)
	if m.Training() || m.scale.Training() || !m.Skipped.Training() {
		t.Error("Eval must reach both Bases of an embedding, and no ignored field")
	}
}

func TestOrdinaryFieldsAreNoFault(t *testing.T) {
	type recurrentState struct{ H, C *tensor.Tensor }
	m := &struct {
		module.Base
		sync.Mutex
		Sizes   []int
		Words   map[string]int
		Weights map[float64]string
		Act     func()
		Err     error
		Out     io.Writer
		Done    chan struct{}
		Batches chan *tensor.Tensor
		Context context.Context
		Log     *log.Logger
		File    *os.File
		Client  *http.Client
		Random  *rand.Rand
		Started time.Time
		Latest  atomic.Pointer[time.Time]
		Any     atomic.Value
		Memo    sync.Map
		Factory tensor.Factory
		State   *recurrentState
		Cache   *tensor.Tensor
		Config  any
	}{
		Context: t.Context(), Log: log.Default(), File: os.Stdout, Client: &http.Client{},
		Random: rand.New(rand.NewPCG(1, 2)), Config: map[string]any{"n": 1}, Cache: vector(1),
	}
	m.Memo.Store("x", vector(1))
	entries, err := module.Entries(m)
	if err != nil || len(entries) != 0 {
		t.Errorf("got %v, %v; a cached tensor must stay out of the state", entries, err)
	}
	if twin := module.Clone(m); twin.Log != m.Log || twin.Context != m.Context {
		t.Error("a clone must share what holds no state")
	}
}

func TestDataCostsNothingPerWalk(t *testing.T) {
	allocations := func(size int) float64 {
		m := hold(struct {
			Sizes []string
			Any   any
		}{make([]string, size), make([][]int, size)})
		return testing.AllocsPerRun(20, func() { module.ZeroGrad(m) })
	}
	if small, large := allocations(1), allocations(10000); large > small+10 {
		t.Errorf("%v allocations with much data, %v with little", large, small)
	}
}

func TestLayerInListAndFieldIsListedOnce(t *testing.T) {
	a, b := newScale(), newScale()
	m := &struct {
		module.Base
		Layers []*scale
		Last   *scale
		Weight *grad.Parameter
	}{Layers: []*scale{a, b, a}, Last: b, Weight: a.W}
	wantKeys(t, module.Parameters(m), "layers.0.w layers.1.w")
	wantKeys(t, module.Children(m), "layers.0 layers.1")
	entries, err := module.Entries(m)
	expect.NoError(t, err)
	want := []module.Entry{
		{Keys: []string{"layers.0.w", "layers.2.w", "weight"}, Tensor: a.W.Stored(), Parameter: a.W},
		{Keys: []string{"layers.1.w", "last.w"}, Tensor: b.W.Stored(), Parameter: b.W},
	}
	if !reflect.DeepEqual(entries, want) {
		t.Errorf("got %v, want %v", entries, want)
	}
	if p, err := module.Lookup[*grad.Parameter](m, "last.w"); p != b.W {
		t.Errorf("a second key gave %v, %v", p, err)
	}
}

func TestChildFirstMetDeeperIsStillAChild(t *testing.T) {
	s := newScale()
	m := hold([]module.Module{hold(s), s})
	wantKeys(t, module.Children(m), "v.0 v.1")
	wantKeys(t, module.Modules(m), " v.0 v.0.v")
}

func TestEntriesOfBuffers(t *testing.T) {
	both, list := vector(1), []*tensor.Tensor{vector(2)}
	entries, err := module.Entries(&struct {
		module.Base
		Untagged []*tensor.Tensor
		Brief    *tensor.Tensor   `nn:"buffer,transient"`
		Saved    *tensor.Tensor   `nn:"buffer"`
		List     []*tensor.Tensor `nn:"buffer,transient"`
	}{Untagged: list, Brief: both, Saved: both, List: list})
	expect.NoError(t, err)
	want := []module.Entry{
		{Keys: []string{"saved"}, Tensor: both},
		{Keys: []string{"list.0"}, Tensor: list[0], Transient: true},
	}
	if !reflect.DeepEqual(entries, want) {
		t.Errorf("got %v, want %v", entries, want)
	}
}

func TestFirstFieldIsNotItsParent(t *testing.T) {
	type outer struct {
		Inner scale
		module.Base
		Alias *scale
	}
	m := &outer{Inner: *newScale()}
	m.Alias = &m.Inner
	wantKeys(t, module.Modules(m), " inner")
	wantKeys(t, module.Parameters(m), "inner.w")
}

func TestValuesAreReadOnEveryWalk(t *testing.T) {
	m := module.Register(hold([]*scale{newScale()}))
	listing := module.Parameters(m)
	m.V = append(m.V, &scale{W: parameter(1)})
	wantKeys(t, listing, "v.0.w v.1.w")
	m.V[0] = &scale{}
	expect.Error(t, panicOf(func() { wantKeys(t, listing, "") }), "v.0.w", "is nil")
}

func TestListingsStopWhenTheLoopBreaks(t *testing.T) {
	m := hold([]*scale{newScale(), newScale()})
	rounds := 0
	for range module.Parameters(m) {
		rounds++
		break
	}
	for range module.Children(m) {
		rounds++
		break
	}
	for range module.Modules(m) {
		rounds++
		break
	}
	if rounds != 3 {
		t.Errorf("%d rounds", rounds)
	}
}

func TestLookupErrors(t *testing.T) {
	m := hold(map[string]*scale{"encoder": newScale(), "decoder_head": newScale()})
	_, err := module.Lookup[module.Module](m, "v.encodr.w")
	expect.Error(t, err, `did you mean "v.encoder.w"`)
	_, err = module.Lookup[module.Module](m, "V.Encoder.W")
	expect.Error(t, err, `did you mean "v.encoder.w"`)
	_, err = module.Lookup[module.Module](m, "v.banana")
	expect.Error(t, err, `"v" has decoder_head, encoder`)
	_, err = module.Lookup[*tensor.Tensor](m, "v.encoder.w")
	expect.Error(t, err, "is a parameter, not a *tensor.Tensor")
}

type chain struct {
	module.Base
	Left, Right *chain `nn:",optional"`
	Leaf        *scale `nn:",optional"`
}

// At these sizes anything worse than linear does not finish.
func TestDeepWideAndTiedTrees(t *testing.T) {
	deep := &chain{Leaf: newScale()}
	for range 30_000 {
		deep = &chain{Left: deep}
	}
	wide := make([]scale, 30_000)
	p := parameter(1)
	for i := range wide {
		wide[i].W = p
	}
	diamonds := &chain{Leaf: newScale()}
	for range 200 {
		diamonds = &chain{Left: diamonds, Right: diamonds}
	}
	for _, m := range []module.Module{deep, hold(wide), diamonds} {
		module.PinEval(m)
		module.Train(m)
		count := 0
		for range module.Parameters(module.Clone(m)) {
			count++
		}
		if count != 1 {
			t.Errorf("%d parameters, want 1", count)
		}
	}
	_, err := module.Entries(diamonds)
	expect.Error(t, err, "further keys")
}

func TestConcurrentWalks(t *testing.T) {
	type unseen struct{ Layers map[string]layer }
	m := hold(unseen{map[string]layer{"a": newScale(), "b": newScale()}})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 20 {
				wantKeys(t, module.Parameters(m), "v.layers.a.w v.layers.b.w")
				module.Eval(m)
				module.Clone(m)
			}
		})
	}
	group.Wait()
}
