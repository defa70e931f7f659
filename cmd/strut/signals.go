package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// untilSignal returns a context that ends when the process is asked to stop or loses its
// output. Further signals, which a closing terminal or pipe sends, do not cut the save short.
func untilSignal() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(),
		append(lostOutputSignals(), os.Interrupt, syscall.SIGTERM)...)
	// A second Ctrl-C does end the process. One that follows at once is a wrapper's copy of the first.
	cancel := context.AfterFunc(ctx, func() {
		time.AfterFunc(time.Second, func() { signal.Reset(os.Interrupt) })
	})
	return ctx, func() { cancel(); stop() }
}
