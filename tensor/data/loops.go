package data

import (
	"iter"
	"runtime"
	"strings"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// loops is what a loader knows of the loops over it. None of it is saved.
type loops struct {
	// first is where a whole pass begins: batch 0, unless a restore or an error left it later.
	first int
	// brokenOff has the range statements whose last loop did not reach its end.
	brokenOff    map[statement]bool
	countsEpochs bool // the program has called Epoch
	inBody       bool // a loop that starts now is nested
	nested       int  // the number of nested loops since the last batch
}

// Batches yields an epoch, or the rest of it after a restore. A batch counts as used once
// it is yielded, so a checkpoint saved in the loop's body goes on with the following one.
//
// A loop inside another gets a whole pass and leaves the position alone. After a break,
// the same range statement goes on with the next batch, as when training takes a few steps
// at a time, and any other gets the whole epoch, as after a look at the first batch.
//
// An error ends the loop, and that batch is tried again by the next. No goroutine outlives
// the loop.
func (l *Loader[B]) Batches() iter.Seq2[B, error] {
	return func(yield func(B, error) bool) {
		if l.inBody {
			l.passAside(yield)
			return
		}
		yield, leave := l.watched(yield)
		defer leave()
		at, pulled := rangeStatement()
		if !pulled { // iter.Pull may never come back to its loop, so nothing is inside that one
			defer core.WatchTraining(l.noteTraining)()
			l.inBody = true
			defer func() { l.inBody = false }()
		}
		l.pass(at, yield)
	}
}

// pass is a loop that moves the loader's position.
func (l *Loader[B]) pass(at statement, yield func(B, error) bool) {
	goesOn := l.brokenOff[at]
	if !goesOn {
		l.next = l.first
	}
	if l.brokenOff == nil {
		l.brokenOff = map[statement]bool{}
	}
	l.brokenOff[at] = true

	begin := l.next
	if !l.advance(l.Len(), yield) {
		return
	}
	l.endEpoch()
	// A validation that stops early must not come up short because an epoch ended.
	if short := goesOn && begin > 0 || begin == l.Len(); short && !l.countsEpochs {
		if !l.advance(begin, yield) {
			return
		}
		if l.next == l.Len() {
			l.endEpoch()
		}
	}
	delete(l.brokenOff, at)
}

// advance yields the present epoch's batches up to end, and reports whether the loop wants more.
func (l *Loader[B]) advance(end int, yield func(B, error) bool) bool {
	epoch, next := l.epoch, l.next
	for batch, err := range l.plan(l.seed, epoch, next, end) {
		if err != nil {
			l.first, l.brokenOff = next, nil
			yield(batch, err)
			return false
		}
		next++
		l.epoch, l.next, l.nested = epoch, next, 0
		if !yield(batch, nil) {
			if next == l.Len() && l.next == next { // unless the body restored another position
				l.endEpoch()
			}
			return false
		}
	}
	l.epoch = epoch // a loop between two pulls may have moved it
	return true
}

// passAside is a nested loop. Its order and its streams are new each time, and the same
// after a resume.
func (l *Loader[B]) passAside(yield func(B, error) bool) {
	l.nested++
	seed := l.seed
	for _, part := range []int{l.next, l.nested} {
		seed = tensor.NewGenerator(seed).Uint64() + uint64(part)
	}
	for batch, err := range l.plan(seed, l.epoch, 0, l.Len()) {
		if !yield(batch, err) || err != nil {
			return
		}
	}
}

// A statement is a place in the source. A program counter would differ between inlined copies.
type statement struct {
	file string
	line int
}

// rangeStatement returns the statement that ranges over the calling iterator, and whether
// iter.Pull runs it.
func rangeStatement() (at statement, pulled bool) {
	var stack [32]uintptr
	const skip = 3 // Callers, this function and the iterator
	frames := runtime.CallersFrames(stack[:runtime.Callers(skip, stack[:])])
	frame, more := frames.Next()
	at = statement{frame.File, frame.Line}
	for more && !strings.HasPrefix(frame.Function, "iter.Pull") {
		frame, more = frames.Next()
	}
	return at, more
}
