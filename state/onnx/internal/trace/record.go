package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// A Function computes outputs from inputs.
type Function = func(in ...*tensor.Tensor) []*tensor.Tensor

// Record runs fn as grad.InferAll does. keys names the model's tensors. If fn panics with a
// *tensor.Error, so does Record.
func Record(fn Function, inputs []*tensor.Tensor, keys map[*tensor.Tensor]string) (*Graph, error) {
	r := &recorder{
		keys:     map[*core.Storage]named{},
		tensors:  map[weak.Pointer[core.Tensor]]*view{},
		storages: map[weak.Pointer[core.Storage]][]*view{},
	}
	for t, key := range keys {
		r.keys[inner.Of(t).Storage()] = named{t, key}
	}
	mode, leave := core.ModeOf().Enter(core.TraceMark(r.observe))
	defer leave()
	marked := make([]*tensor.Tensor, len(inputs))
	for i, t := range inputs {
		v := valueLike(inner.Of(t))
		v.fromInput, r.graph.Inputs = true, append(r.graph.Inputs, v)
		alias := inner.Of(t).Detached(mode)
		r.add(alias, &view{value: v})
		marked[i] = inner.Public(alias)
	}
	for _, out := range grad.InferAll(fn, marked...) {
		r.graph.Outputs = append(r.graph.Outputs, r.read(r.find(inner.Of(out), r.last)))
	}
	r.graph.prune()
	return &r.graph, r.fault
}

type named struct {
	tensor *tensor.Tensor
	key    string
}

// A recorder holds tensors weakly, so that a recording needs no more memory than a run.
type recorder struct {
	sync.Mutex // the function may have workers
	graph      Graph
	keys       map[*core.Storage]named
	tensors    map[weak.Pointer[core.Tensor]]*view
	storages   map[weak.Pointer[core.Storage]][]*view
	last       *core.Site
	fault      error
}

func (r *recorder) failf(format string, args ...any) {
	r.fault = cmp.Or(r.fault, fmt.Errorf(format, args...))
}

func (r *recorder) observe(call core.Call, site *core.Site) {
	r.Lock()
	defer r.Unlock()
	r.last = site
	if slices.EqualFunc(call.Attributes, core.Composed, sameName) {
		return
	}
	switch call.Op {
	case "Alias", "Detach":
		r.tensors[weak.Make(call.Outputs[0])] = r.find(call.Inputs[0], site)
	case "Clone": // which is made or not by the strides, and so by sizes
		r.add(call.Outputs[0], &view{value: r.read(r.find(call.Inputs[0], site))})
	case "ToSlice":
		if r.read(r.find(call.Inputs[0], site)).fromInput {
			r.failf("%v reads into Go a value that depends on the inputs, which a trace cannot follow; "+
				"compute with tensors there, as with Where in place of an if", site)
		}
	case "FromSlice":
		r.constant(call.Outputs[0], named{tensor: snapshot(call.Outputs[0])}, site)
	default:
		r.compute(call, site)
	}
}

func sameName(a, b core.Attribute) bool { return a.Name == b.Name }

// compute records an op that gives new tensors or a view, or changes its first input.
func (r *recorder) compute(call core.Call, site *core.Site) {
	step := &Step{
		Op: strings.TrimSuffix(call.Op, "InPlace"), Site: site,
		Ints: map[string][]Size{}, Floats: map[string][]Number{},
	}
	for _, a := range call.Attributes {
		step.Ints[a.Name], step.Floats[a.Name] = apart[Size](a.Ints), apart[Number](a.Floats)
	}
	var first *view
	for i, t := range call.Inputs {
		var value *Value
		if t != nil {
			source := r.find(t, site)
			if value = r.read(source); i == 0 {
				first = source
			}
		}
		step.Inputs = append(step.Inputs, value)
	}
	for _, out := range call.Outputs {
		step.Outputs = append(step.Outputs, valueLike(out))
	}
	r.append(step)
	for i, out := range call.Outputs {
		switch value := step.Outputs[i]; {
		case first == nil || call.Summary || out.Storage() != call.Inputs[0].Storage():
			r.add(out, &view{value: value})
		case out == call.Inputs[0]:
			r.write(first, value, site)
		default:
			r.add(out, &view{value: value, parent: first, step: step, writes: first.root().writes})
		}
	}
}

func (r *recorder) append(step *Step) *Value {
	fromInput := slices.ContainsFunc(step.Inputs, func(v *Value) bool {
		return v != nil && v.fromInput
	})
	for _, v := range step.Outputs {
		v.From, v.fromInput = step, fromInput
	}
	r.graph.Steps = append(r.graph.Steps, step)
	return step.Outputs[0]
}

func (r *recorder) constant(t *core.Tensor, contents named, site *core.Site) *view {
	return r.add(t, &view{value: r.append(&Step{
		Op: Constant, Outputs: []*Value{valueLike(t)}, Site: site,
		Contents: []*tensor.Tensor{contents.tensor}, Key: contents.key,
	})})
}

// snapshot copies a new tensor, which the function may yet change or release.
func snapshot(t *core.Tensor) *tensor.Tensor {
	defer core.Suspend()() // or else the copy would be observed
	return inner.Unmarked(inner.Public(t)).Clone()
}

func valueLike(t *core.Tensor) *Value {
	return &Value{DType: tensor.DType(t.DType()), Shape: apart[Size](t.Layout().Shape)}
}
