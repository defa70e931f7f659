package optim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/tensor"
)

// An optimizer's state includes where its schedulers stand, so that one which is left
// out of a checkpoint, or built after the checkpoint is restored, does not start again.

var errScheduleLost = errors.New("the optimizer was restored from a state that does not say where this " +
	"scheduler stood; " +
	"restore the scheduler too, in Checkpoint.Parts, or call its Restart to begin a new schedule")

// schedules are the schedulers that were made for an optimizer, oldest first.
type schedules struct {
	schedulers []*Scheduler
	plateaus   []*ReduceLROnPlateau
	resumed    *resumption // from LoadStateDict until the next step
}

// A resumption is the loaded state of schedulers that none has taken yet.
type resumption struct {
	rate      float64
	positions []position
	plateaus  []plateau
	unknown   bool // the state does not tell whether the run had schedulers
}

func (o *Optimizer) self() *Optimizer { return o }

// behind returns the Optimizer that a is or embeds, or nil.
func behind(a Adjustable) *Optimizer {
	if embeds, ok := a.(interface{ self() *Optimizer }); ok {
		return embeds.self()
	}
	return nil
}

func (o *Optimizer) attach(s *Scheduler) {
	switch r, last := o.resumed, len(o.schedulers)-1; {
	case r != nil && r.rate == o.rate && (r.unknown || len(r.positions) > 0):
		s.base = o.rate
		s.lost = !r.place(s)
	case last >= 0 && o.schedulers[last].step == 0 && o.schedulers[last].scheduled == o.rate:
		s.start(o.schedulers[last].base) // built together, so the rate is not the first one any more
	default:
		s.Restart()
	}
	o.schedulers = append(o.schedulers, s)
}

func (o *Optimizer) attachPlateau(p *ReduceLROnPlateau) {
	if r := o.resumed; r != nil && len(r.plateaus) > 0 {
		p.plateau, r.plateaus = r.plateaus[0], r.plateaus[1:]
	}
	o.plateaus = append(o.plateaus, p)
}

// resume puts the schedulers where r says. The last ones go first, since a resumed
// program need not build again those of phases that are over.
func (o *Optimizer) resume(r *resumption, hasRun bool) {
	o.resumed = r
	for _, s := range slices.Backward(o.schedulers) {
		placed := r.place(s)
		s.lost = !placed && !s.loaded && (hasRun || s.step > 0)
	}
	for _, p := range slices.Backward(o.plateaus) {
		if last := len(r.plateaus) - 1; last >= 0 {
			p.plateau, r.plateaus = r.plateaus[last], r.plateaus[:last]
		}
	}
}

// place gives s the last position at which its schedule has the rate that was saved.
func (r *resumption) place(s *Scheduler) bool {
	for i, at := range slices.Backward(r.positions) {
		// Another processor may round the schedule differently.
		if math.Abs(s.schedule(at.base, at.step)-at.scheduled) <= 1e-12*max(at.base, at.scheduled) {
			s.position, r.positions = at, slices.Delete(r.positions, i, i+1)
			return true
		}
	}
	return false
}

func (o *Optimizer) checkSchedulers() error {
	if slices.ContainsFunc(o.schedulers, func(s *Scheduler) bool { return s.lost }) {
		return fmt.Errorf("optim: %w", errScheduleLost)
	}
	return nil
}

// saveSchedules adds the tables "schedulers" and "plateaus", if they have rows.
func (o *Optimizer) saveSchedules(dict map[string]*tensor.Tensor) {
	var positions, plateaus []float64
	addPosition := func(at position) {
		positions = append(positions, at.base, float64(at.step), at.scheduled)
	}
	addPlateau := func(at plateau) { plateaus = append(plateaus, at.best, float64(at.stalled)) }
	if o.resumed != nil {
		for _, at := range o.resumed.positions {
			addPosition(at)
		}
		for _, at := range o.resumed.plateaus {
			addPlateau(at)
		}
	}
	for _, s := range o.schedulers {
		if !s.lost {
			addPosition(s.position)
		}
	}
	for _, p := range o.plateaus {
		addPlateau(p.plateau)
	}
	if len(positions) > 0 {
		dict["schedulers"] = tensor.FromSlice(positions, -1, 3)
	}
	if len(plateaus) > 0 {
		dict["plateaus"] = tensor.FromSlice(plateaus, -1, 2)
	}
}

func (r *reader) resumption() *resumption {
	resumed := &resumption{rate: r.number("rate")}
	for row := range slices.Chunk(r.table("schedulers", 3), 3) {
		resumed.positions = append(resumed.positions,
			position{row[0], r.asCount("schedulers", row[1]), row[2]})
	}
	for row := range slices.Chunk(r.table("plateaus", 2), 2) {
		resumed.plateaus = append(resumed.plateaus, plateau{row[0], r.asCount("plateaus", row[1])})
	}
	return resumed
}

// table returns the elements of an entry that may be absent.
func (r *reader) table(key string, columns int) []float64 {
	if r.left[key] == nil {
		return nil
	}
	if t := r.copyOf(key, []int{r.left[key].Numel() / columns, columns}); t != nil {
		return tensor.ToSlice[float64](t)
	}
	return nil
}
