package onnx

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// fewestTraces tell a size that is linear in another from one that is not.
const fewestTraces = 4

type recording struct {
	at    point
	graph *trace.Graph
}

// A stray is a point at which the function ran other ops than at most. That may be harmless, as
// when it skips a resize to the size that an image has, so the check decides.
type stray struct {
	at         point
	difference string
}

// trace joins the recordings that have the commonest ops.
func (e *exporter) trace(ctx context.Context, complete bool) error {
	wanted := 1
	if len(e.example) > 0 {
		wanted = fewestTraces + len(e.example)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var points []point
	for range 3 { // the later rounds replace points that are refused or stray
		points = append(points, e.probes(wanted, random)...)
	}
	if complete {
		largest := e.each(func(r Range, example int) int { return cmp.Or(r.Max, max(example, 2)) })
		points = slices.Insert(points, 0, largest)
	}
	var groups [][]recording
	var commonest []recording
	var refusal error
	for i := 0; i < len(points) && len(commonest) < wanted; i++ {
		next, err := recording{at: points[i]}, ctx.Err()
		if err != nil {
			return err
		}
		thrown := tensor.Try(func() { next.graph, err = e.record(next.at) })
		if err != nil {
			return err
		}
		if thrown != nil {
			refusal = fmt.Errorf("the function fails at %v; if it takes only some sizes, say which "+
				"in Sizes: %w", next.at, thrown)
			if complete && i == 0 {
				return refusal
			}
			continue
		}
		group := slices.IndexFunc(groups, func(g []recording) bool {
			return g[0].graph.Difference(next.graph) == ""
		})
		if group < 0 {
			group, groups = len(groups), append(groups, nil)
		}
		if groups[group] = append(groups[group], next); len(groups[group]) > len(commonest) {
			commonest = groups[group]
		}
	}
	if len(groups) == 0 {
		return refusal
	}
	e.traced, e.strays = commonest[0].graph, nil
	for _, r := range slices.Concat(groups...) {
		if difference := e.traced.Difference(r.graph); difference != "" {
			e.strays = append(e.strays, stray{r.at, fmt.Sprintf(
				"the function runs other ops at %v than at %v: %s", commonest[0].at, r.at, difference)})
		}
	}
	switch {
	case len(commonest) == wanted:
	case len(e.strays) > 0:
		return fmt.Errorf("%s; a loop or a branch on a size needs that size to be fixed",
			e.strays[0].difference)
	default:
		return refusal
	}
	for _, r := range commonest[1:] {
		e.traced.Join(r.graph)
	}
	return nil
}

func (e *exporter) record(at point) (*trace.Graph, error) {
	return trace.Record(e.Forward, e.inputsAt(at), e.keys)
}
