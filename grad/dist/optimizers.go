package dist

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

const optimizerAdvice = "restore the checkpoint on every rank, and give all the same options and rate"

func (r *Replica) compareUpdates(updates []ranks.Update) error {
	keys := make(map[*core.Leaf]string, len(r.members))
	for _, m := range r.members {
		keys[m.leaf()] = m.Keys[0]
	}
	if r.sharded || r.steps%sampleEvery != 1 {
		for i := range updates {
			updates[i].State = nil
		}
	}
	return r.world.compareUpdates(updates, keys)
}

// compareUpdates looks only at the rules, since a parameter's holder alone steps it.
func (p *Pipeline) compareUpdates(updates []ranks.Update) error {
	for i := range updates {
		updates[i].Steps, updates[i].State = 0, nil
	}
	return p.world.compareUpdates(updates, p.keys)
}

// compareUpdates runs at the start of an optimizer's Step, and so makes that collective. It skips
// the parameters that have no key.
func (w *World) compareUpdates(updates []ranks.Update, keys map[*core.Leaf]string) error {
	if w.comm == nil {
		return nil
	}
	var description []byte
	var state []module.Entry
	for _, u := range updates {
		key, known := keys[u.Leaf]
		if !known {
			continue
		}
		description = fmt.Appendf(description, "%q at step %d\n%q under %s\n",
			key, u.Steps, key, u.Rule)
		for _, t := range u.State {
			state = append(state, module.Entry{Keys: []string{key}, Tensor: inner.Public(t)})
		}
	}
	description = fmt.Appendln(description, len(state), "tensors of state")
	digest := sha256.Sum256(description)
	var samples []float64
	failure := tensor.Try(func() { samples = samplesOf(state) })
	all, err := w.exchange("an optimizer's Step", appendFloats(digest[:], samples...), failure)
	if err != nil {
		return err
	}
	for _, theirs := range all {
		if !bytes.HasPrefix(theirs, digest[:]) {
			return w.compareLines("comparing optimizers", description, nil,
				"dist: the ranks' optimizers differ: rank 0 has %s where rank %d has %s; "+optimizerAdvice)
		}
	}
	first, _ := cutFloats(all[0][len(digest):], len(samples))
	for rank, body := range all {
		theirs, _ := cutFloats(body[len(digest):], len(samples))
		if key, _ := firstDrift(state, first, theirs); key != "" {
			return fmt.Errorf("dist: the ranks' optimizers differ: ranks 0 and %d have other state for %q; %s",
				rank, key, optimizerAdvice)
		}
	}
	return nil
}
