//go:build !unix

package main

import "os"

// On Windows a closed console arrives as SIGTERM, and a closed pipe does not end the process.
func lostOutputSignals() []os.Signal { return nil }
