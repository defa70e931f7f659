package core

import (
	"sync/atomic"

	"github.com/strut/strut/internal/goroutine"
	"github.com/strut/strut/internal/prim"
)

type markKind uint8

const (
	gradientMark markKind = iota
	scopeMark
	inferenceMark
	precisionMark
	tf32Mark
	observerMark
	tapeMark
	markKinds
)

// A Mark stands for one call such as grad.Without, and changes how ops run until it expires.
type Mark struct {
	kind    markKind
	serial  uint64 // counts up, so an inner call's is larger
	outer   *Mark  // of the same kind, which counts again once this one expires
	expired atomic.Bool

	// owner is the goroutine that made the call, or 0 if only tensors carry the mark.
	owner goroutine.Key
	// ownerID is slow to find, so it is set as the mark expires, and only if a
	// gradient was withheld.
	ownerID  atomic.Uint64
	withheld atomic.Bool

	// What each kind holds.
	recording         bool
	function          *functionCall
	arena             *Arena
	inference         *prim.Inference
	precision         prim.DType
	allowsTF32        bool
	observer          Observer
	traces            bool // the observer is an export
	checksDerivatives bool // for NaN
	timeline          *Timeline
	run               atomic.Pointer[tapeRun]
}

var markSerial atomic.Uint64

func newMark(kind markKind) *Mark { return &Mark{kind: kind, serial: markSerial.Add(1)} }

// NoGradMark stops ops from recording.
func NoGradMark() *Mark { return newMark(gradientMark) }

// GradMark makes ops record again.
func GradMark() *Mark {
	mark := newMark(gradientMark)
	mark.recording = true
	return mark
}

// ScopeMark puts the storage of results into arena.
func ScopeMark(arena *Arena) *Mark {
	mark := newMark(scopeMark)
	mark.arena = arena
	return mark
}

// InferenceMark puts layers in eval mode, and lets the memory of a result be reused as soon as
// nothing refers to it.
func InferenceMark() *Mark {
	mark := newMark(inferenceMark)
	mark.inference = new(prim.Inference)
	return mark
}

// PrecisionMark makes matrix products compute in dtype, or for Float32 in that of their operands.
func PrecisionMark(dtype prim.DType) *Mark {
	mark := newMark(precisionMark)
	mark.precision = dtype
	return mark
}

// TF32Mark says whether float32 products may be computed in TF32.
func TF32Mark(allowed bool) *Mark {
	mark := newMark(tf32Mark)
	mark.allowsTF32 = allowed
	return mark
}

// Expire ends the mark's effect on every tensor that carries it.
func (m *Mark) Expire() {
	if m.withheld.Load() {
		m.ownerID.Store(uint64(goroutine.CurrentID()))
	}
	m.expired.Store(true)
	// A result still carries the mark, and must not keep a graph alive through it.
	m.run.Store(nil)
	if m.function != nil && m.function.mark == m {
		m.function.inputs.Store(nil)
	}
	if m.inference != nil && (m.outer == nil || m.outer.inference != m.inference) {
		m.inference.Ended.Store(true)
	}
}
