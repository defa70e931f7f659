//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

func lostOutputSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // under nohup, which listening would undo
		return []os.Signal{syscall.SIGPIPE}
	}
	return []os.Signal{syscall.SIGPIPE, syscall.SIGHUP}
}
