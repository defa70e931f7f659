//strutvet:ignore these models break the rules on purpose

package module_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

func TestEachFaultIsReportedOnceByPath(t *testing.T) {
	type buffered struct {
		B []*tensor.Tensor `nn:"buffer"`
	}
	type misspelt struct {
		N int `nn:"parm"`
	}
	type tensorAsParam struct {
		T *tensor.Tensor `nn:"param"`
	}
	type paramAsBuffer struct {
		P *grad.Parameter `nn:"buffer"`
	}
	type optionsOnly struct {
		T *tensor.Tensor `nn:",name=mean"`
	}
	type atomicBuffer struct {
		T atomic.Pointer[tensor.Tensor] `nn:"buffer"`
	}
	type floatKeyedBuffers struct {
		T map[float64]*tensor.Tensor `nn:"buffer"`
	}
	type inlineAny struct {
		X any `nn:",inline"`
	}
	type twoCases struct{ QProj, qProj *scale }
	type twoNils struct {
		A, B *scale `nn:",optional,name=x"`
	}
	type shadowed struct {
		pair
		B *grad.Parameter
	}
	type twoLists struct {
		A, B []*scale `nn:",inline"`
	}
	type dotted struct {
		A *scale
		B *grad.Parameter `nn:",name=a.w"`
	}
	type withoutBase struct {
		*scale `nn:",optional"`
	}
	type gain grad.Parameter
	p := func() *grad.Parameter { return parameter(1) }
	value, memo := hold(&atomic.Value{}), hold(&sync.Map{})
	value.V.Store(newScale())
	memo.V.Store(1, p())
	for title, c := range map[string]struct {
		model         module.Module
		path, problem string
	}{
		"nil parameter":      {&scale{}, "w (module_test.scale.W)", `is nil; set it, or tag the field nn:",optional"`},
		"empty parameter":    {&scale{W: &grad.Parameter{}}, "w (", "grad.NewParameter"},
		"redefined":          {hold((*gain)(p())), "v (", "embed a *grad.Parameter"},
		"nil child":          {hold[*scale](nil), "v (", "is nil"},
		"nil interface":      {hold[layer](nil), "v (", "is nil"},
		"nil any":            {hold[any](nil), "v (", "is nil"},
		"typed nil":          {hold[layer]((*scale)(nil)), "v (", "is nil"},
		"nil element":        {hold([]layer{newScale(), nil}), "v.1 (", "is nil"},
		"nil plain struct":   {hold[*pair](nil), "v (", "is nil"},
		"nil buffer":         {hold(buffered{[]*tensor.Tensor{nil}}), "v.b.0 (", `nn:"buffer,optional"`},
		"nil source of Base": {&withoutBase{}, "withoutBase.scale", "is nil"},
		"nil model":          {(*scale)(nil), "the model", "is nil"},
		"no model":           {nil, "the model", "is nil"},
		"misspelt":           {hold(misspelt{}), "v.n (", `did you mean nn:"param"?`},
		"tensor as param":    {hold(tensorAsParam{vector(1)}), "v.t (", "wrong type *tensor.Tensor"},
		"param as buffer":    {hold(paramAsBuffer{p()}), "v.p (", "wrong type *grad.Parameter"},
		"options only":       {hold(optionsOnly{vector(1)}), "v.mean (", `nn:"buffer,name=mean"`},
		"atomic buffer":      {hold(&atomicBuffer{}), "v.t (", "wrong type atomic.Pointer"},
		"inline leaf":        {hold(inlineAny{p()}), "inlineAny.X", "no key"},
		"two cases":          {hold(twoCases{newScale(), newScale()}), "v.q_proj (module_test.twoCases.qProj)", "twoCases.QProj"},
		"two nils":           {hold(twoNils{}), "v.x (", "same key"},
		"shadowed":           {hold(shadowed{pair{p(), p()}, p()}), "v.b (", "same key"},
		"two lists":          {hold(twoLists{[]*scale{newScale()}, []*scale{newScale()}}), "v.0 (", "same key"},
		"dotted name":        {hold(dotted{newScale(), p()}), "v.a.w (", "same key"},
		"dotted map key":     {hold(map[string]any{"a": newScale(), "a.w": p()}), "v.a.w (", "same key"},
		"empty map key":      {hold(map[string]*scale{"": newScale()}), "v. (", "empty key"},
		"control character":  {hold(map[string]*scale{"\x1b": nil}), `"v.\x1b"`, "is nil"},
		"channel":            {hold(make(chan *scale)), "v (", "a channel"},
		"channel of layers":  {hold(make(chan layer)), "v (", `nn:"ignore"`},
		"atomic pointer":     {hold(&atomic.Pointer[grad.Parameter]{}), "v (", "an atomic pointer"},
		"weak pointer":       {hold(weak.Pointer[scale]{}), "v (", "cannot reach"},
		"atomic value":       {value, "v (", "cannot reach"},
		"sync.Map":           {memo, "v (", "cannot reach"},
		"float keys":         {hold(map[float64]*scale{}), "v (", "neither strings nor integers"},
		"float keys to any":  {hold(map[float64]any{1: p()}), "v (", "neither strings nor integers"},
		"float keyed buffer": {hold(floatKeyedBuffers{}), "v.t (", "neither strings nor integers"},
		"state as keys":      {hold(map[*scale]bool{}), "v (", "neither strings nor integers"},
		"value in map":       {hold(map[string]scale{"a": *newScale()}), "v.a (", "held by value"},
		"value in interface": {hold[any](*hold(*newScale())), "v (", "held by value"},
		"array in map":       {hold(map[int][1]scale{0: {*newScale()}}), "v.0.0 (", "held by value"},
		"tensor by value":    {hold(*vector(1)), "v (", "hold a *tensor.Tensor"},
		"tensors by value":   {hold(struct{ T []tensor.Tensor }{}), "v.t (", "hold a *tensor.Tensor"},
		"parameter by value": {hold(*p()), "v (", "hold a *grad.Parameter"},
	} {
		t.Run(title, func(t *testing.T) {
			err := module.Validate(c.model)
			expect.Error(t, err, c.path, c.problem)
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("more than one fault: %v", err)
			}
		})
	}
}

func TestBaseBehindANilPointerIsAFaultAndNoCrash(t *testing.T) {
	m := &struct{ *module.Base }{}
	fault := module.Validate(m)
	if _, err := module.Entries(m); err == nil || err.Error() != fault.Error() {
		t.Errorf("Entries gives %v, want %v", err, fault)
	}
	if summary := module.Summary(m); !strings.Contains(summary, "fault") {
		t.Errorf("the summary is %q", summary)
	}
}

func TestRegisterPanicsWithAllFaults(t *testing.T) {
	m := &struct {
		module.Base
		norm   *scale
		Blocks []*scale `nn:",inlin"`
		Queue  chan *grad.Parameter
	}{Blocks: []*scale{{}}}
	err := panicOf(func() { module.Register(m) })
	expect.Error(t, err, "4 faults", "norm (", "blocks (",
		"blocks.0.w (", "queue (", module.Validate(m).Error())
}

type link struct{ To []any }

func TestCyclesOfModules(t *testing.T) {
	direct := hold[any](nil)
	direct.V = hold(direct)
	expect.Error(t, module.Validate(direct), "a fault", "v.v (",
		"leads back to the model", "cycle", `nn:"ignore"`)

	throughPointers := hold(&link{})
	throughPointers.V.To = []any{&link{To: []any{throughPointers}}}
	expect.Error(t, module.Validate(throughPointers), "v.to.0.to.0 (", "cycle")

	// The ring closes at a plain struct, but a module is on it.
	context := &link{}
	context.To = []any{hold(context)}
	expect.Error(t, module.Validate(hold(context)), "v.to.0.v (", "cycle")

	// The module joins a ring of plain structs that was walked before it.
	a, b := &link{}, &link{}
	a.To, b.To = []any{b, hold(b)}, []any{a}
	expect.Error(t, module.Validate(hold(a)), "v.to.1.v (", "cycle")

	// Modules that only hang off such a ring are on no cycle.
	a.To = []any{b, newScale()}
	expect.NoError(t, module.Validate(hold([]any{a, hold(b)})))
}
