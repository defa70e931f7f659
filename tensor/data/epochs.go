package data

import "runtime"

// epochs tells the passes that train from those that only evaluate.
type epochs struct {
	trains      bool // Backward has run in a loop over the loader
	passTrained bool // and has in the present pass
	evaluations int  // the whole passes in which it has not
	// leftOut has, for each call of Epoch since the last Backward, the evaluations before it.
	leftOut map[statement]int
}

// Epoch returns the number of epochs that are finished. Once a program has asked, no loop
// runs from one epoch into the next, so that "for l.Epoch() < n" makes exactly n.
//
// On a loader whose loops call grad.Backward, a pass that calls none is an evaluation and
// no epoch. It counts only for a statement that asks before and after it with no training in
// between, so a loop that does nothing but evaluate still ends.
func (l *Loader[B]) Epoch() int {
	if l.countsEpochs = true; !l.trains {
		return l.epoch
	}
	var at statement
	_, at.file, at.line, _ = runtime.Caller(1)
	if l.leftOut == nil {
		l.leftOut = map[statement]int{}
	}
	if _, asked := l.leftOut[at]; !asked {
		l.leftOut[at] = l.evaluations
	}
	return l.epoch - l.leftOut[at]
}

func (e *epochs) noteTraining() {
	e.trains, e.passTrained = true, true
	clear(e.leftOut)
}

func (l *Loader[B]) endEpoch() {
	if l.first > 0 { // its training may all lie before a restore
		clear(l.leftOut)
	} else if !l.passTrained {
		l.evaluations++
	}
	l.epoch, l.next, l.first, l.passTrained = l.epoch+1, 0, 0, false
}
