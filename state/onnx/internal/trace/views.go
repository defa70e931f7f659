package trace

import (
	"slices"
	"weak"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// A view is a tensor and its aliases, with the value that it has now.
//
// Mutation turns into new values. After y := x.Select(0, 1) and y.Fill(0), x has the value
// WriteAt(x, Places(x).Select(0, 1), zeros), and any other view of x is taken again when next read.
type view struct {
	value  *Value
	parent *view // nil for a root, which owns its memory
	step   *Step // that took it of its parent
	writes int   // how many writes to the root value includes
	layout *prim.Layout
	dtype  prim.DType
	outer  bool // the memory is older than the recording
}

func (v *view) root() *view {
	for v.parent != nil {
		v = v.parent
	}
	return v
}

func (r *recorder) add(t *core.Tensor, v *view) *view {
	storage := weak.Make(t.Storage())
	v.layout, v.dtype = t.Layout(), t.DType()
	r.tensors[weak.Make(t)], r.storages[storage] = v, append(r.storages[storage], v)
	return v
}

// find returns the view that t is. One that no op gave is an alias of another, or a constant.
func (r *recorder) find(t *core.Tensor, site *core.Site) *view {
	if v := r.tensors[weak.Make(t)]; v != nil {
		return v
	}
	for _, v := range slices.Backward(r.storages[weak.Make(t.Storage())]) {
		if v.dtype == t.DType() && v.layout.Equal(t.Layout()) {
			return v
		}
	}
	contents := r.keys[t.Storage()]
	if contents.tensor == nil || !inner.Of(contents.tensor).Layout().Equal(t.Layout()) {
		contents = named{tensor: inner.Unmarked(inner.Public(t))}
	}
	v := r.constant(t, contents, site)
	v.outer = true
	return v
}

// read returns what v holds after all writes so far.
func (r *recorder) read(v *view) *Value {
	if writes := v.root().writes; v.writes != writes {
		v.value, v.writes = r.takeAgain(v, r.read(v.parent)), writes
	}
	return v.value
}

// takeAgain returns the same part of whole that v is of its parent.
func (r *recorder) takeAgain(v *view, whole *Value) *Value {
	step := &Step{
		Op: v.step.Op, Site: v.step.Site, Inputs: []*Value{whole}, Ints: map[string][]Size{},
		Outputs: []*Value{shaped(whole.DType, v)},
	}
	for name, sizes := range v.step.Ints {
		step.Ints[name] = apart[Size](slices.Concat(sizes...))
	}
	return r.append(step)
}

func shaped(dtype tensor.DType, v *view) *Value {
	return &Value{DType: dtype, Shape: apart[Size](v.layout.Shape)}
}

func (r *recorder) write(v *view, value *Value, site *core.Site) {
	root := v.root()
	if root.outer {
		r.failf("%v changes a tensor that outlives the call, and an ONNX model has no state; "+
			"make that tensor an input and an output", site)
	}
	if v != root {
		root.value = r.append(&Step{
			Op: WriteAt, Site: site, Inputs: []*Value{root.value, r.places(v, site), value},
			Outputs: []*Value{shaped(root.value.DType, root)},
		})
	}
	root.writes++
	v.value, v.writes = value, root.writes
}

// places returns where each element of v lies in its root.
func (r *recorder) places(v *view, site *core.Site) *Value {
	if v.parent != nil {
		return r.takeAgain(v, r.places(v.parent, site))
	}
	return r.append(&Step{
		Op: Places, Site: site, Inputs: []*Value{v.value}, Outputs: []*Value{shaped(tensor.Int64, v)},
	})
}
