package core

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/strut/strut/internal/goroutine"
	"github.com/strut/strut/kernels"
)

// A Timeline notes when each op under its mark ran, and when its derivative did.
//
// An op shows itself only as it ends. It is taken to begin when it first allocates or writes,
// so that a program's own work between two ops counts for neither.
type Timeline struct {
	mu     sync.Mutex
	tracks map[goroutine.Key]*Track
	order  []*Track
	ended  bool
}

// A Track is what one goroutine ran.
type Track struct {
	Spans []*Span
	began time.Time // of the op under way, if that is known
	idle  time.Time // since the last span
	busy  int       // calls of Timed under way, whose ops are no spans of their own
}

// A Span is one op, derivative or other piece of work.
type Span struct {
	Name       string
	Start, End time.Time
	Shapes     [][]int
	// Stack has the return addresses of an op's callers, outermost first.
	Stack []uintptr
	// Parameter is the first one among an op's inputs, or nil.
	Parameter *Tensor
	// Forward is the op of which this is the derivative, or nil.
	Forward *Span

	timeline *Timeline
}

// timelines counts those that have not ended, which keeps their cost off other programs.
var timelines atomic.Int32

// NewTimeline returns a timeline and the mark whose ops it notes until End.
func NewTimeline() (*Timeline, *Mark) {
	t := &Timeline{tracks: map[goroutine.Key]*Track{}}
	mark := ObserverMark(func(Call) {})
	mark.timeline = t
	timelines.Add(1)
	return t, mark
}

// End returns the tracks, in the order in which they began.
func (t *Timeline) End() []*Track {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		timelines.Add(-1)
	}
	t.ended = true
	return t.order
}

// OnTrack calls fn with the calling goroutine's track, unless the timeline has ended.
func (t *Timeline) OnTrack(fn func(*Track)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	key := goroutine.CurrentKey()
	if t.tracks[key] == nil {
		t.tracks[key] = &Track{idle: time.Now()}
		t.order = append(t.order, t.tracks[key])
	}
	fn(t.tracks[key])
}

// CallStack returns the return addresses of its caller's callers, outermost first.
func CallStack() []uintptr {
	for size := 64; ; size *= 4 {
		pcs := make([]uintptr, size)
		if n := runtime.Callers(3, pcs); n < size {
			slices.Reverse(pcs[:n])
			return slices.Clone(pcs[:n])
		}
	}
}

// timeline returns the innermost one in force, or nil.
func (m *Mode) timeline() *Timeline {
	if timelines.Load() == 0 {
		return nil
	}
	for mark := m.inForce(observerMark); mark != nil; mark = mark.outer {
		if mark.timeline != nil {
			return mark.timeline
		}
	}
	return nil
}

func (m *Mode) noteOpBegins() {
	if t := m.timeline(); t != nil {
		t.OnTrack(func(track *Track) {
			if track.began.IsZero() {
				track.began = time.Now()
			}
		})
	}
}

// add notes an op that has just ended.
func (t *Timeline) add(call Call) *Span {
	isView := len(call.Outputs) > 0 && len(call.Inputs) > 0 && !call.computes(call.Outputs[0])
	if !isView && len(call.Outputs) > 0 && call.Outputs[0] != nil {
		wait(call.Outputs[0].Backend())
	}
	now := time.Now()
	s := &Span{Name: call.Op, Start: now, End: now, Stack: CallStack(), timeline: t}
	for _, in := range call.Inputs {
		if in == nil {
			continue
		}
		if s.Shapes = append(s.Shapes, in.layout.Shape); s.Parameter == nil && in.root().parameter {
			s.Parameter = in.root()
		}
	}
	t.OnTrack(func(track *Track) {
		if track.busy > 0 {
			return
		}
		if track.Spans = append(track.Spans, s); isView {
			return // it may be part of an op that is still under way
		}
		if s.Start = track.began; s.Start.IsZero() {
			s.Start = track.idle
		}
		track.began, track.idle = time.Time{}, time.Now()
	})
	return s
}

// wait lets a device finish, so that its work counts for the op that asked for it.
func wait(device kernels.Backend) {
	if err := device.Synchronize(); err != nil {
		Fail(err)
	}
}

// Timed notes all work on device until end as one span, if the calling goroutine is under a timeline.
func Timed(name string, device kernels.Backend) (end func()) {
	return (*Mode)(nil).timeline().begin(name, device, nil)
}

// TimeDerivative is Timed for the derivative of n, on the timeline that saw its op.
func (n *Node) TimeDerivative() (end func()) {
	if n.Site == nil || n.Site.span == nil {
		return untimed
	}
	return n.Site.span.timeline.begin(n.Op+" backward", n.Outputs[0].Backend, n.Site.span)
}

func untimed() {}

func (t *Timeline) begin(name string, device kernels.Backend, forward *Span) (end func()) {
	if t == nil {
		return untimed
	}
	s := &Span{Name: name, Start: time.Now(), Forward: forward}
	t.OnTrack(func(track *Track) { track.busy++ })
	return func() {
		wait(device)
		t.OnTrack(func(track *Track) {
			if track.busy--; track.busy == 0 {
				s.End = time.Now()
				track.Spans, track.began, track.idle = append(track.Spans, s), time.Time{}, s.End
			}
		})
	}
}
