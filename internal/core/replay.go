package core

import (
	"maps"
	"slices"
)

// resolve returns the tensor that s stands for. The first call on a tape runs the replay.
func (s *standIn) resolve() (Saved, error) {
	t := s.tape
	t.once.Do(func() {
		t.failed = ErrReplayDiffers // stands if the replay panics
		// A function that skips its updates in a replay needs to find them done.
		maySkipUpdates := t.first.asked.Load() && !t.first.changes.empty()
		if t.replayFrom(t.first.changes) || maySkipUpdates && t.replayFrom(newJournal()) {
			t.failed = nil
		}
		t.first, t.standIns, t.replay = nil, nil, nil // from here only its node holds a stand-in and its tensor
	})
	return s.saved, t.failed
}

// replayFrom runs the function again with the old values in start, and leaves all as it found it.
func (t *Tape) replayFrom(start *journal) (same bool) {
	run := t.newRun(maps.Clone(t.first.draws))
	run.changes.noteAll(start)
	for _, slot := range t.first.changes.unchanged {
		run.changes.noteSlot(slot)
	}
	defer func() {
		run.changes.close()
		run.changes.rewind()
	}()
	start.rewind()
	if !t.result.matches(t.project.fingerprint(t.replay(run.mark()))) ||
		len(run.saved) != len(t.standIns) {
		return false
	}
	for key, standIns := range t.standIns {
		if !run.fill(standIns, run.saved[key]) {
			return false
		}
	}
	return true
}

// fill gives each stand-in the first of the saved tensors that fits it.
func (r *tapeRun) fill(standIns []*standIn, saved []Saved) (ok bool) {
	if len(saved) != len(standIns) {
		return false
	}
	candidates := make([]standIn, len(saved))
	for i := range saved {
		candidates[i] = standIn{saved: saved[i], fingerprint: r.tape.fingerprintIfNeeded(saved, i)}
	}
	for _, s := range standIns {
		at := slices.IndexFunc(candidates, func(c standIn) bool {
			return s.fingerprint.matches(c.fingerprint)
		})
		if at < 0 {
			return false
		}
		s.saved, candidates[at] = r.changes.outliving(candidates[at].saved), candidates[0]
		candidates = candidates[1:]
	}
	return true
}
