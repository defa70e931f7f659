package core

import (
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/internal/prim"
)

// ErrReplayDiffers is the cause when a checkpointed function does not repeat itself.
var ErrReplayDiffers = errors.New("the checkpointed function gave another result when it ran again: " +
	"pass it as inputs the variables that change afterwards, and draw its random numbers from a tensor.Generator")

// A Tape lets a function's saved tensors be dropped and computed again. The first run notes
// each random draw and leaves a stand-in for each saved tensor. The replay repeats the
// draws and fills the stand-ins, and whatever else it changed is then undone.
type Tape struct {
	inputs  []Saved
	replay  func(*Mark) (result *Tensor)
	project Projection

	// What the first run left for the replay.
	first    *tapeRun
	result   *fingerprint
	standIns map[saver][]*standIn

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

	mu    sync.Mutex
	draws map[*Stream][]Position // the first run adds to them, and a replay takes from a copy
	saved map[saver][]Saved
}

// A saver identifies a saved tensor in both runs. The order of the ops would not, if the
// function ranges over a map or starts goroutines. Tensors that share a saver, as those of
// two branches that differ in a constant do, are told apart by their fingerprints.
type saver struct {
	op       string
	lineage  uint64
	position int // among what the op saved
}

type standIn struct {
	tape        *Tape
	fingerprint *fingerprint // may be nil
	saved       Saved
}

// NewTape returns a tape for a call under mode, and the mark for the first run. It calls replay,
// to run the function under another mark, when a saved tensor is first needed. The inputs of
// the function, which may be nil, must not change until then.
func NewTape(
	mode *Mode, inputs []*Tensor, project Projection, replay func(*Mark) *Tensor,
) (*Tape, *Mark) {
	for _, run := range mode.runs() {
		run.encloses.Store(true)
	}
	t := &Tape{replay: replay, project: project, standIns: map[saver][]*standIn{}}
	t.first = t.newRun(map[*Stream][]Position{})
	for _, input := range inputs {
		t.inputs = append(t.inputs, save(input))
	}
	return t, t.first.mark()
}

func (t *Tape) newRun(draws map[*Stream][]Position) *tapeRun {
	return &tapeRun{
		tape: t, replaying: t.first != nil, changes: newJournal(),
		draws: draws, saved: map[saver][]Saved{},
	}
}

func (r *tapeRun) mark() *Mark {
	mark := newMark(tapeMark)
	mark.run.Store(r)
	return mark
}

// EndFirstRun takes the function's result, and reports whether it left its inputs alone.
func (t *Tape) EndFirstRun(result *Tensor) error {
	t.first.changes.close()
	t.result = t.project.fingerprint(result)
	for key, group := range t.first.saved {
		for i, s := range t.standIns[key] {
			s.fingerprint = t.fingerprintIfNeeded(group, i)
		}
	}
	clear(t.first.saved)
	return t.checkInputs()
}

// fingerprintIfNeeded is for one of the tensors that share a saver. One that is alone needs
// none, unless it is an index or a mask, which may steer gradients and leave no
// trace in the result.
func (t *Tape) fingerprintIfNeeded(group []Saved, i int) *fingerprint {
	if saved := group[i]; (len(group) > 1 || !saved.tensor.dtype.Is(prim.Differentiable)) && saved.check("") == nil {
		return t.project.fingerprint(saved.tensor)
	}
	return nil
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

// runs yields the runs of checkpointed functions that an op is in, from the
// innermost, with their marks.
func (m *Mode) runs() iter.Seq2[*Mark, *tapeRun] {
	return func(yield func(*Mark, *tapeRun) bool) {
		for mark := m.inForce(tapeMark); mark != nil; mark = mark.outer {
			if run := mark.running(); run != nil && !yield(mark, run) {
				return
			}
		}
	}
}

// takeSaved notes what n saved, and in the first run replaces it by stand-ins.
// A parameter or a quantized weight takes no extra memory, so it stays and a change is noticed.
func (m *Mark) takeSaved(n *Node) {
	r := m.running()
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, saved := range n.saved {
		if saved.tensor == nil || saved.storage.Owned() || saved.storage.hasSource() ||
			saved.tensor.Encoding() != prim.Dense {
			continue
		}
		key := saver{n.Op, n.lineage, i}
		r.saved[key] = append(r.saved[key], saved)
		if !r.replaying {
			n.saved[i] = Saved{standIn: &standIn{tape: r.tape}}
			r.tape.standIns[key] = append(r.tape.standIns[key], n.saved[i].standIn)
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
