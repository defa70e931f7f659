// Package profile tells where the time of a model goes, by op and by module.
//
//	p, err := profile.Run(model, func() { step(batch) })
//	fmt.Println(p)
//	err = p.WriteTrace(file) // for Perfetto or chrome://tracing
package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A Profile holds what ran during [Run].
type Profile struct {
	// Elapsed is how long the run took, with the time outside any op.
	Elapsed time.Duration

	start  time.Time
	tracks []*core.Track
	*owners
}

// Run calls fn and times the ops that it runs, their derivatives and the optimizers' steps.
// On a GPU it waits for each op. Ops in other goroutines count if they work on the aliases of
// inputs that fn gets, as in grad.Without; there may be no inputs.
//
// An op belongs to the module of m in whose Forward it ran, if that ends in Observed, as those of
// Strut's layers do. Otherwise it belongs to the module whose parameter it took, or to the caller.
func Run(m module.Module, fn func(in ...*tensor.Tensor), inputs ...*tensor.Tensor) (*Profile, error) {
	timeline, mark := core.NewTimeline()
	defer timeline.End()
	owners, stop, err := watchOwners(m, timeline)
	defer stop()
	if err != nil {
		return nil, err
	}
	mode, leave := core.ModeOf().Enter(mark)
	defer leave()
	aliases := make([]*tensor.Tensor, len(inputs))
	for i, in := range inputs {
		if t := (*core.Tensor)(in); t != nil {
			aliases[i] = (*tensor.Tensor)(t.Alias(t.Mode().Join(mode)))
		}
	}
	start := time.Now()
	fn(aliases...)
	return &Profile{time.Since(start), start, timeline.End(), owners}, nil
}

// A Row is the time of one op or module.
type Row struct {
	Name string
	// Calls counts ops, and not their derivatives.
	Calls             int
	Forward, Backward time.Duration
}

// Total returns the time in both directions.
func (r Row) Total() time.Duration { return r.Forward + r.Backward }

// Ops returns a row for each kind of op, the slowest first.
func (p *Profile) Ops() []Row {
	return p.rows(func(op *core.Span) []string { return []string{op.Name} })
}

// Modules returns a row for each path, the slowest first. A module's row includes its children.
func (p *Profile) Modules() []Row {
	return p.rows(func(op *core.Span) (paths []string) {
		for path := p.ownerOf(op); path != ""; path = path[:max(0, strings.LastIndex(path, "."))] {
			paths = append(paths, path)
		}
		return paths
	})
}

// rows adds each span to the rows that its op counts under.
func (p *Profile) rows(namesOf func(op *core.Span) []string) []Row {
	rows := map[string]Row{}
	for _, track := range p.tracks {
		for _, s := range track.Spans {
			for _, name := range namesOf(cmp.Or(s.Forward, s)) {
				row := rows[name]
				if row.Name = name; s.Forward != nil {
					row.Backward += s.End.Sub(s.Start)
				} else {
					row.Forward += s.End.Sub(s.Start)
					row.Calls++
				}
				rows[name] = row
			}
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Name, b.Name))
	})
}
