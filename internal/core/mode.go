package core

import (
	"github.com/strut/strut/internal/goroutine"
	"github.com/strut/strut/internal/prim"
)

// A Mode is an immutable set of marks, one of each kind. Most tensors have the nil Mode.
//
// A mark has two carriers. The goroutine that made the call carries it, so it covers all
// that the call computes. The aliases that the call hands out, and their results, carry it
// to workers. Where both have a mark of one kind, the goroutine's decides. A scope is carried
// by tensors alone, so that it never releases a cache that happens to be built inside it.
type Mode struct{ marks [markKinds]*Mark }

var goroutineMode goroutine.Local[Mode]

// Enter makes the calling goroutine carry marks until leave is called, which also expires
// them. It returns the mode for aliases of tensors that have mode m.
func (m *Mode) Enter(marks ...*Mark) (inner *Mode, leave func()) {
	inner, own := new(Mode), new(Mode)
	for kind := range markKinds {
		inner.marks[kind] = m.inForce(kind)
	}
	if before := goroutineMode.Get(); before != nil {
		*own = *before
	}
	for _, mark := range marks {
		mark.outer, inner.marks[mark.kind] = inner.marks[mark.kind], mark
		if mark.kind == inferenceMark && mark.outer != nil {
			mark.inference = mark.outer.inference // a part of the same request
		}
		if mark.kind != scopeMark {
			mark.owner, own.marks[mark.kind] = goroutine.CurrentKey(), mark
		}
	}
	if *own == (Mode{}) {
		own = nil
	}
	before := goroutineMode.Swap(own)
	return inner, func() {
		goroutineMode.Swap(before)
		for _, mark := range marks {
			mark.Expire()
		}
	}
}

// Suspend takes all marks off the calling goroutine until resume is called.
func Suspend() (resume func()) {
	before := goroutineMode.Swap(nil)
	return func() { goroutineMode.Swap(before) }
}

// ModeOf returns a mode for tensors alone, of new marks of different kinds.
func ModeOf(marks ...*Mark) *Mode {
	m := new(Mode)
	for _, mark := range marks {
		m.marks[mark.kind] = mark
	}
	return m
}

// carried returns the live mark of a kind in m, or nil.
func (m *Mode) carried(kind markKind) *Mark {
	if m == nil {
		return nil
	}
	mark := m.marks[kind]
	for mark != nil && mark.expired.Load() {
		mark = mark.outer
	}
	return mark
}

// isPlain reports, quickly, that no mark can be in force. It is false for some modes without one.
func (m *Mode) isPlain() bool { return m == nil && goroutineMode.Unused() }

// inForce returns the mark of a kind that an op obeys, on tensors with mode m in
// the calling goroutine.
func (m *Mode) inForce(kind markKind) *Mark {
	if !goroutineMode.Unused() {
		if own := goroutineMode.Get(); own != nil && own.marks[kind] != nil {
			return own.marks[kind]
		}
	}
	return m.carried(kind)
}

func (m *Mode) carriedMarks() (marks [markKinds]*Mark) {
	for kind := range markKinds {
		marks[kind] = m.carried(kind)
	}
	return marks
}

// Join returns the marks of a result computed from tensors with m and n. Of two marks of
// one kind, the inner call's wins.
func (m *Mode) Join(n *Mode) *Mode {
	if n == nil || n == m {
		return m
	}
	if m == nil {
		return n
	}
	ours, theirs := m.carriedMarks(), n.carriedMarks()
	joined := ours
	for kind, mark := range theirs {
		if mark != nil && (joined[kind] == nil || mark.serial > joined[kind].serial) {
			joined[kind] = mark
		}
	}
	switch joined {
	case ours:
		return m
	case theirs:
		return n
	}
	return &Mode{joined}
}

// noGradMark returns the mark that stops ops from recording, or nil if they record.
func (m *Mode) noGradMark() *Mark {
	if mark := m.inForce(gradientMark); mark != nil && !mark.recording {
		return mark
	}
	return nil
}

// NoGrad reports whether ops record nothing.
func (m *Mode) NoGrad() bool { return m.noGradMark() != nil }

// Inferring reports whether ops run inside grad.Infer.
func (m *Mode) Inferring() bool { return m.inForce(inferenceMark) != nil }

// Inferring reports whether the calling goroutine is inside grad.Infer.
func Inferring() bool { return (*Mode)(nil).Inferring() }

// Precision returns the dtype for matrix products under mixed precision.
func (m *Mode) Precision() (dtype prim.DType, mixed bool) {
	if mark := m.inForce(precisionMark); mark != nil {
		return mark.precision, mark.precision.IsHalf()
	}
	return prim.Float32, false
}

// AllowsTF32 reports whether ops run inside a grad.AllowTF32 that does.
func (m *Mode) AllowsTF32() bool {
	mark := m.inForce(tf32Mark)
	return mark != nil && mark.allowsTF32
}

// Unscoped returns m without its scope, so that results are left to the collector.
func (m *Mode) Unscoped() *Mode {
	marks := m.carriedMarks()
	marks[scopeMark] = nil
	return &Mode{marks}
}
