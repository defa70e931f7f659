package core

import "sync/atomic"

// A Pass is what outlives a backward pass in the leaves that it added to.
type Pass struct {
	// Only holds the leaves that the pass was limited to, or is nil.
	Only map[*Leaf]bool
	// OfAccumulator says that it was a part of an accumulation.
	OfAccumulator bool

	parameters atomic.Int32
	inputs     atomic.Bool
	stepped    atomic.Bool // an optimizer has used some of its gradients
}

// Parameters counts the parameters to which the pass gave a gradient that a step can
// use, which leaves out those that still held a used one.
func (p *Pass) Parameters() int { return int(p.parameters.Load()) }

// Stepped reports whether an optimizer has used some of the pass's gradients.
func (p *Pass) Stepped() bool { return p.stepped.Load() }

// ReachedInputs reports whether the pass added to a leaf that is no parameter's.
func (p *Pass) ReachedInputs() bool { return p.inputs.Load() }

// A GradState is what has happened to a leaf's gradient, for an optimizer to check.
type GradState struct {
	// Clearings counts the times that the gradient was cleared: dropped by ZeroGrad, or
	// replaced by a user's write.
	Clearings uint64
	// Pass is the last to have added to the leaf, even before a clearing. It may be nil.
	Pass *Pass
	// Stepped says that an optimizer has used the gradient since it was cleared.
	Stepped bool
	// Spent says that nothing was added since then.
	Spent bool
	// Mixed says that a pass added to the gradient of an earlier one, on which an
	// optimizer of other parameters had stepped in between.
	Mixed bool
	// Accumulating says that the gradient is an unfinished sum.
	Accumulating bool
	// Measured says that Norm is no less than the gradient's L2 norm.
	Measured bool
	Norm     float64
}

type gradState struct {
	GradState
	holdsPass bool // Pass added since the last clearing

	// The gradient's storage had these counts when its writes were last looked at.
	version uint64
	fills   uint32
}

func (s *gradState) clear() {
	s.GradState = GradState{Clearings: s.Clearings + 1, Pass: s.Pass}
	s.holdsPass = false
}

func (s *gradState) add(pass *Pass, ofParameter bool) {
	switch {
	case !ofParameter:
		pass.inputs.Store(true)
	case !s.Stepped:
		pass.parameters.Add(1)
		s.Mixed = s.Mixed || s.holdsPass && s.Pass.stepped.Load()
	}
	s.Pass, s.holdsPass, s.Spent = pass, true, false
}

// noticeWrites looks for writes to the gradient that the leaf was not told of. A user
// has cleared it by filling it, or by any write to one that is spent. Scaling, clamping
// or projecting it after a further pass clears nothing.
func (l *Leaf) noticeWrites() {
	if l.grad == nil || l.grad.storage.Version() == l.state.version {
		return
	}
	filled := l.grad.storage.noted().fills.Load() != l.state.fills
	if l.seen && (filled || l.state.Spent) {
		l.state.clear()
	}
	l.state.Measured = false
	l.acceptWrites()
}

func (l *Leaf) acceptWrites() {
	l.wide = nil
	if l.grad != nil {
		l.state.version, l.state.fills = l.grad.storage.Version(), l.grad.storage.noted().fills.Load()
	}
}

// GradState returns what has happened to the gradient.
func (l *Leaf) GradState() GradState {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noticeWrites()
	return l.state.GradState
}

// Seen reports whether a user has asked for the gradient.
func (l *Leaf) Seen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seen
}

// NoteNorm notes a bound on the gradient's L2 norm, which holds until the next write.
// The caller's own writes since GradState do not count as clearing the gradient.
func (l *Leaf) NoteNorm(norm float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acceptWrites()
	l.state.Measured, l.state.Norm = true, norm
}

// NoteStep notes that an optimizer has used the gradient.
func (l *Leaf) NoteStep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.Stepped, l.state.Spent = true, true
	if l.state.holdsPass {
		l.state.Pass.stepped.Store(true)
	}
}

// SetAccumulating marks the gradient as an unfinished sum or as a finished one.
// Clearing it removes the mark.
func (l *Leaf) SetAccumulating(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.Accumulating = on
}
