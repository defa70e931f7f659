package core

import (
	"errors"
	"iter"
	"maps"
	"sync"
	"sync/atomic"
)

// ErrReplayDiffers is the cause when a checkpointed function does not repeat itself.
var ErrReplayDiffers = errors.New("the checkpointed function gave another result when it ran again: " +
	"it must not depend on state that has changed, and must draw random numbers from a tensor.Generator")

// A Tape lets a function's saved tensors be dropped and computed again. The first run notes
// each random draw and leaves a stand-in for each saved tensor. The replay repeats the
// draws and fills the stand-ins, and whatever else it changed is then undone.
type Tape struct {
	inputs []Saved
	first  *tapeRun
	// replay runs the function under mark, and reports whether the result was the same.
	replay func(mark *Mark) bool
	once   sync.Once
	failed error
}

// A tapeRun is one run of a checkpointed function.
type tapeRun struct {
	tape      *Tape
	replaying bool
	asked     atomic.Bool // whether it is replaying, so it may skip its updates then
	encloses  atomic.Bool // another checkpoint
	changes   *journal

	mu sync.Mutex
	// The first run adds to draws and standIns, and a replay takes from its copies of them.
	draws    map[*Stream][]Position
	standIns map[saver][]*standIn
	indices  []*Tensor
}

// A saver identifies a node in both runs. The order of the ops alone would not,
// if the function ranges over a map or starts goroutines.
type saver struct {
	op      string
	lineage uint64
}

type standIn struct {
	tape  *Tape
	saved Saved
}

// NewTape returns a tape that calls replay when a saved tensor is first needed, and the mark
// for the first run. The inputs of the function, which may be nil, must not change until then.
func NewTape(mode *Mode, inputs []*Tensor, replay func(mark *Mark) (same bool)) (*Tape, *Mark) {
	for _, run := range mode.runs() {
		run.encloses.Store(true)
	}
	t := &Tape{replay: replay}
	t.first = &tapeRun{tape: t, changes: newJournal(), draws: map[*Stream][]Position{}, standIns: map[saver][]*standIn{}}
	for _, input := range inputs {
		t.inputs = append(t.inputs, save(input))
	}
	return t, t.first.mark()
}

func (r *tapeRun) mark() *Mark {
	mark := newMark(tapeMark)
	mark.run.Store(r)
	return mark
}

// EndFirstRun reports whether the function left its inputs alone.
func (t *Tape) EndFirstRun() error {
	t.first.changes.close()
	return t.checkInputs()
}

// Encloses reports whether another checkpoint began during the first run.
func (t *Tape) Encloses() bool { return t.first.encloses.Load() }

func (t *Tape) checkInputs() error {
	for _, input := range t.inputs {
		if err := input.check("Checkpoint"); err != nil {
			return err
		}
	}
	return nil
}

// running returns the run of m, or nil if m is nil or has expired.
func (m *Mark) running() *tapeRun {
	if m == nil {
		return nil
	}
	return m.run.Load()
}

// runs yields the runs of checkpointed functions that an op is in, from the innermost, with their marks.
func (m *Mode) runs() iter.Seq2[*Mark, *tapeRun] {
	return func(yield func(*Mark, *tapeRun) bool) {
		for mark := m.inForce(tapeMark); mark != nil; mark = mark.outer {
			if run := mark.running(); run != nil && !yield(mark, run) {
				return
			}
		}
	}
}

// TakeIndices returns the integer and bool tensors that the run of m has saved. They steer
// gradients, so a replay must repeat them even where they leave no trace in the result.
func (m *Mark) TakeIndices() (indices []*Tensor) {
	run := m.running()
	indices, run.indices = run.indices, nil
	return indices
}

// takeSaved replaces what n saved by stand-ins, or during a replay fills those in.
// A parameter takes no extra memory, so it stays and a change to it is noticed.
func (m *Mark) takeSaved(n *Node) {
	r := m.running()
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := saver{n.Op, n.lineage}
	for i, saved := range n.saved {
		if saved.tensor == nil || saved.storage.Owned() {
			continue
		}
		if !saved.tensor.dtype.IsFloat() {
			r.indices = append(r.indices, saved.tensor)
		}
		switch waiting := r.standIns[key]; {
		case !r.replaying:
			n.saved[i] = Saved{standIn: &standIn{tape: r.tape}}
			r.standIns[key] = append(waiting, n.saved[i].standIn)
		case len(waiting) == 0:
			Fail(ErrReplayDiffers)
		default:
			waiting[0].saved = saved
			if r.standIns[key] = waiting[1:]; len(waiting) == 1 {
				delete(r.standIns, key)
			}
		}
	}
	if len(n.saved) > len(n.saves) {
		clear(n.saves[:]) // n.saved has outgrown it, and left copies behind
	}
}

// draw returns fresh(), or during a replay what it returned for s the first time.
func (r *tapeRun) draw(s *Stream, fresh func() Position) Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	draws, known := r.draws[s]
	switch {
	case !r.replaying:
		r.draws[s] = append(draws, fresh())
		return r.draws[s][len(draws)]
	case !known: // the function makes this generator anew in each run
		return fresh()
	case len(draws) == 0:
		Fail(ErrReplayDiffers)
	}
	r.draws[s] = draws[1:]
	return draws[0]
}

func (s *standIn) resolve() (Saved, error) {
	t := s.tape
	t.once.Do(func() {
		t.failed = ErrReplayDiffers // stands if the replay panics
		// A function that skips its updates in a replay needs to find them done.
		maySkipUpdates := t.first.asked.Load() && !t.first.changes.empty()
		if t.replayFrom(t.first.changes) || maySkipUpdates && t.replayFrom(newJournal()) {
			t.failed = nil
		}
		t.first, t.replay = nil, nil // from here only its node holds a stand-in and its tensor
	})
	return s.saved, t.failed
}

// replayFrom runs the function again with the old values in start, and leaves all as it found it.
func (t *Tape) replayFrom(start *journal) (same bool) {
	run := &tapeRun{
		tape: t, replaying: true, changes: newJournal(),
		draws: maps.Clone(t.first.draws), standIns: maps.Clone(t.first.standIns),
	}
	run.changes.noteAll(start)
	defer func() {
		run.changes.close()
		run.changes.rewind()
	}()
	start.rewind()
	if !t.replay(run.mark()) || len(run.standIns) > 0 {
		return false
	}
	for _, filled := range t.first.standIns {
		for _, s := range filled {
			s.saved = run.changes.outliving(s.saved)
		}
	}
	return true
}

// Taped reports whether a checkpointed function is running.
func (m *Mode) Taped() bool { return m.inForce(tapeMark) != nil }

// Replaying reports whether a checkpointed function is running again, in which
// case its side effects have already happened.
func (m *Mode) Replaying() (replaying bool) {
	for _, run := range m.runs() {
		run.asked.Store(true)
		replaying = replaying || run.replaying
	}
	return replaying
}
