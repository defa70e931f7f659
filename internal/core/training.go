package core

import "github.com/strut/strut/internal/goroutine"

// This file lets a loader tell a loop that trains from one that evaluates.

var trainingWatcher goroutine.Local[func()]

// WatchTraining has each [NoteTraining] in the calling goroutine call fn, until stop is called.
func WatchTraining(fn func()) (stop func()) {
	outer := trainingWatcher.Get()
	all := func() {
		if fn(); outer != nil {
			(*outer)()
		}
	}
	trainingWatcher.Swap(&all)
	return func() { trainingWatcher.Swap(outer) }
}

// NoteTraining says that the calling goroutine is adding to gradients.
func NoteTraining() {
	if watcher := trainingWatcher.Get(); watcher != nil {
		(*watcher)()
	}
}
