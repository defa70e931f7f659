package module

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/tensor"
)

// An end is the input or the output of a Forward.
type end struct{ name, advice string }

var (
	inputEnd  = &end{"input", "begin with `x = m.Received(x)`"}
	outputEnd = &end{"output", "end in `return m.Observed(y)`"}
)

type hook struct {
	at     *end
	change func(*tensor.Tensor) *tensor.Tensor
	called atomic.Bool
}

// hooks lives outside the modules, so that a copy of one has none. A list
// in it is replaced, never changed.
var hooks = struct {
	sync.RWMutex
	of map[*Base][]*hook
}{of: map[*Base][]*hook{}}

// Received returns x, or what [ChangeInput] makes of it. A module lets its input be
// changed by beginning its Forward with
//
//	x = l.Received(x)
//
// Without a hook, that costs two atomic loads. Any goroutine may call it.
func (b *Base) Received(x *tensor.Tensor) *tensor.Tensor {
	if !b.Hooked() {
		return x
	}
	x = b.runHooks(inputEnd, x)
	b.takeSizesFrom(x)
	return x
}

// Observed returns y, or what [ChangeOutput] makes of it, after showing it to whoever
// watches the module. A module joins in by ending its Forward in
//
//	return l.Observed(y)
//
// Without a hook, that costs one atomic load. Any goroutine may call it.
func (b *Base) Observed(y *tensor.Tensor) *tensor.Tensor {
	if atomic.LoadUint32(&b.watched) == 0 {
		return y
	}
	return b.runHooks(outputEnd, y)
}

// Hooked reports whether the module has a hook, or is still [Lazy]. Code that does the module's
// work without calling its Forward, as a fused kernel does, must not do so then.
func (b *Base) Hooked() bool { return atomic.LoadUint32(&b.watched) != 0 || b.lazy.Load() != nil }

// AnyHooks reports whether some module of the program has a hook. A model asks before it takes a
// shortcut that a hook at any depth would notice.
func AnyHooks() bool { return anyHooks.Load() }

var anyHooks atomic.Bool

func (b *Base) runHooks(at *end, t *tensor.Tensor) *tensor.Tensor {
	hooks.RLock()
	list := hooks.of[b]
	hooks.RUnlock()
	for _, h := range list {
		if h.at != at {
			continue
		}
		h.called.Store(true)
		if changed := h.change(t); changed != nil {
			t = changed
		}
	}
	return t
}

func (b *Base) editHooks(edit func([]*hook) []*hook) {
	hooks.Lock()
	defer hooks.Unlock()
	list := edit(slices.Clone(hooks.of[b]))
	if hooks.of[b] = list; len(list) == 0 {
		delete(hooks.of, b)
	}
	atomic.StoreUint32(&b.watched, uint32(len(list)))
	anyHooks.Store(len(hooks.of) > 0)
}

// ChangeInput gives the module at path what change returns in place of its first input,
// until stop is called. A nil result keeps the input. If change never ran, stop returns
// an error: the module did not run, or it has not joined in with [Base.Received].
func ChangeInput(
	m Module, path string, change func(input *tensor.Tensor) *tensor.Tensor,
) (stop func() error, err error) {
	return addHook(m, path, &hook{at: inputEnd, change: change})
}

// ChangeOutput is [ChangeInput] for the output, which the module hands to [Base.Observed].
func ChangeOutput(
	m Module, path string, change func(output *tensor.Tensor) *tensor.Tensor,
) (stop func() error, err error) {
	return addHook(m, path, &hook{at: outputEnd, change: change})
}

func addHook(m Module, path string, h *hook) (stop func() error, err error) {
	target, err := Lookup[Module](m, path)
	if err != nil {
		return nil, err
	}
	if h.change == nil {
		return nil, fmt.Errorf("module: cannot change the %s of %q by a nil function", h.at.name, path)
	}
	b := target.base()
	b.editHooks(func(list []*hook) []*hook { return append(list, h) })
	return func() error {
		b.editHooks(func(list []*hook) []*hook {
			return slices.DeleteFunc(list, func(other *hook) bool { return other == h })
		})
		if !h.called.Load() {
			return fmt.Errorf("module: no %s was observed at %q: either the %T did not run, "+
				"or its Forward does not %s", h.at.name, path, target, h.at.advice)
		}
		return nil
	}, nil
}
