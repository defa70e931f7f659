// Package core holds what packages tensor and grad share and users must not
// see: storage and its versions, the history of a tensor, and the marks that
// travel with data. It knows no derivative.
//
// tensor.Tensor is defined as core.Tensor, so a pointer converts for free in
// either direction while the two keep separate sets of methods.
package core

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// Tensor is a typed, strided view of a Storage, with its history.
type Tensor struct {
	layout  *prim.Layout
	storage *Storage
	base    *Tensor // the tensor that this is a view of, never itself a view
	mode    *Mode
	history atomic.Pointer[Output]
	leaf    *Leaf // outlives history, so a frozen tensor keeps its gradient and hooks
	// withheld is set if the tensor has no history because of another goroutine's mark.
	withheld atomic.Pointer[withholding]
	dtype    prim.DType

	parameter bool // a grad.Parameter stores this tensor
	readOnly  bool
	untracked bool // a view taken without gradients of a base that needs them
}

// maxBytes keeps sizes far from overflow and below what Go can allocate.
const maxBytes = min(1<<44, math.MaxInt)

// New returns a tensor with undefined contents. The layout starts at offset 0.
func New(backend kernels.Backend, dtype prim.DType, layout *prim.Layout, mode *Mode) *Tensor {
	elements := layout.Numel
	if !layout.Contiguous {
		elements = layout.Span()
	}
	if elements > maxBytes/dtype.Size() {
		Fail(fmt.Errorf("%w: a tensor of shape %v is too large", prim.ErrOutOfMemory, layout.Shape))
	}
	mode.noteOpBegins()
	t := withStorage(mode)
	t.layout, t.mode, t.dtype = layout, mode, dtype
	t.storage.backend, t.storage.bytes = backend, elements*dtype.Size()
	t.storage.allocate(mode)
	return t
}

// withStorage returns a zero tensor on a zero storage. They are one allocation where no
// history will be recorded; elsewhere a detached alias would keep that history alive.
func withStorage(mode *Mode) *Tensor {
	if !mode.NoGrad() {
		return &Tensor{storage: new(Storage)}
	}
	both := new(struct {
		tensor  Tensor
		storage Storage
	})
	both.tensor.storage = &both.storage
	return &both.tensor
}

// Meet checks that the inputs of an op share a device and joins their marks.
// Inputs after the first may be nil.
func Meet(inputs ...*Tensor) *Mode {
	mode := inputs[0].mode
	for _, input := range inputs[1:] {
		if input == nil {
			continue
		}
		if input.storage.backend != inputs[0].storage.backend {
			Fail(fmt.Errorf("%w; move one with ToDevice, or a model with module.ToDevice", ErrMixedDevices), inputs...)
		}
		mode = mode.Join(input.mode)
	}
	return mode
}

// ErrMixedDevices is the cause when an op's operands are on different devices.
var ErrMixedDevices = errors.New("the operands are on different devices")

// Layout returns where t's elements lie.
func (t *Tensor) Layout() *prim.Layout { return t.layout }

// DType returns the element type.
func (t *Tensor) DType() prim.DType { return t.dtype }

// Backend returns the device.
func (t *Tensor) Backend() kernels.Backend { return t.storage.backend }

// Storage returns what t shares with its views and detached aliases.
func (t *Tensor) Storage() *Storage { return t.storage }

// Mode returns t's marks.
func (t *Tensor) Mode() *Mode { return t.mode }

// Base returns the tensor that t is a view of, or nil.
func (t *Tensor) Base() *Tensor { return t.base }

func (t *Tensor) root() *Tensor {
	if t.base != nil {
		return t.base
	}
	return t
}

// View returns t as a kernel's operand, or the absent operand for a nil t. It
// is the one way to a tensor's elements, and so the one check against stale or encoded data.
func (t *Tensor) View() prim.View {
	if t == nil {
		return prim.View{}
	}
	s := t.storage
	memory := s.memory.Load()
	// Most tensors need none of the checks, which would cost a small op a twentieth of its time.
	ordinary := memory != nil && t.base == nil && s.encoding == prim.Dense && s.notes.Load() == nil
	mayBeCaptured := t.history.Load() != nil && !t.mode.isPlain()
	if !ordinary || mayBeCaptured {
		t.checkRead()
		memory = s.elements()
	}
	return prim.View{Layout: t.layout, Memory: memory, DType: t.dtype}
}

// checkRead refuses to read t, or tells a checkpoint that it is read.
func (t *Tensor) checkRead() {
	t.needMemory()
	if t.Encoding() != prim.Dense {
		Fail(fmt.Errorf("%w as %v, so it can only be the weight of Linear or Embedding; "+
			"Dequantize gives its values", ErrEncoded, t.Encoding()), t)
	}
	if t.root().history.Load() != nil {
		if mark := t.mode.noGradMark(); mark != nil && mark.function != nil {
			mark.function.refuseCaptured(t)
		}
	}
	if slot := t.Slot(); slot != nil {
		for _, run := range t.mode.runs() {
			run.changes.noteSlot(slot)
		}
	}
}

func (t *Tensor) needMemory() {
	t.storage.fetch()
	switch memory := t.storage.memory.Load(); {
	case memory == nil && t.Uninitialized():
		Fail(ErrUninitialized, t)
	case memory == nil:
		Fail(ErrReleased, t)
	case t.root().storage != t.storage:
		Fail(errors.New("this is a view of a tensor that has since moved to another dtype or device; take the view again"), t)
	}
}

// NewView returns a view of t's storage, with marks mode. It follows the history
// of t's base until Finish gives it a step of its own.
func (t *Tensor) NewView(layout *prim.Layout, mode *Mode) *Tensor {
	return &Tensor{
		layout: layout, storage: t.storage, base: t.root(), mode: mode, dtype: t.dtype,
		readOnly:  t.readOnly,
		untracked: t.untracked || t.RequiresGrad() && mode.NoGrad(),
	}
}

// Retyped gives a new view another dtype: that of its parts, or the complex one of its pairs.
func Retyped(view *Tensor, dtype prim.DType) *Tensor {
	view.dtype = dtype
	return view
}

// Alias returns a view of all of t, with marks mode.
func (t *Tensor) Alias(mode *Mode) *Tensor {
	alias := t.NewView(t.layout, mode)
	input := Partial{Input: t}
	if !alias.untracked && t.RequiresGrad() {
		input.Rule = identity{}
	}
	Finish("Alias", nil, alias, input)
	return alias
}

// Detached returns a tensor on t's storage that is no view and has no history.
func (t *Tensor) Detached(mode *Mode) *Tensor {
	if t.root().storage != t.storage {
		t.View()
	}
	return &Tensor{
		layout: t.layout, storage: t.storage, mode: mode, dtype: t.dtype, readOnly: t.readOnly,
	}
}

// DetachInto is Detached without an allocation. Nothing may still use room, or a view of it.
func (t *Tensor) DetachInto(room *Tensor, mode *Mode) *Tensor {
	room.layout, room.storage, room.mode, room.dtype = t.layout, t.storage, mode, t.dtype
	return room
}

// Protect makes t, which nobody else holds yet, and its aliases refuse writes.
func (t *Tensor) Protect() *Tensor {
	t.readOnly = true
	return t
}

// Claim makes t the stored tensor of a parameter, unless one owns its storage.
func (t *Tensor) Claim() bool {
	if t.storage.owned.Swap(true) {
		return false
	}
	t.storage.Keep()
	t.storage.unshare()
	t.parameter, t.readOnly, t.mode = true, false, nil
	t.withheld.Store(nil)
	return true
}

// Replace gives t the elements, dtype and device of u, a new tensor of the same
// shape. t keeps its identity and stays a leaf if it is one; any other history
// is dropped, and older views of t become unusable. Nothing else may be using t.
func (t *Tensor) Replace(u *Tensor) {
	u.storage.Keep()
	u.storage.owned.Store(t.parameter)
	u.SetSlot(t.Slot())
	if portion := t.Portion(); portion != nil {
		u.SetPortion(portion)
	}
	t.layout, t.storage, t.dtype = u.layout, u.storage, u.dtype
	t.base, t.untracked = nil, false
	if !t.IsLeaf() {
		t.history.Store(nil)
	}
	if t.leaf != nil {
		t.leaf.node.Outputs[0].describe(t)
	}
}
