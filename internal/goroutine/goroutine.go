// Package goroutine tells goroutines apart, and keeps a value for each.
package goroutine

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"strconv"
)

// A Key is the same for all of a goroutine's life, and differs from that of every other
// running goroutine. A later goroutine may get it again.
type Key uintptr

// An ID is the number that a stack trace shows. No two goroutines ever share one,
// but it takes microseconds to find.
type ID uint64

// CurrentID returns the ID of the calling goroutine.
func CurrentID() ID {
	var header [32]byte // "goroutine 12 [running]:"
	return numberAfter(header[:runtime.Stack(header[:], false)], "goroutine ")
}

// ParentID returns the ID of the goroutine that started the calling one, or 0.
func ParentID() ID {
	_, creator, _ := bytes.Cut(debug.Stack(), []byte("\ncreated by "))
	return numberAfter(creator, " in goroutine ")
}

func numberAfter(text []byte, label string) ID {
	_, rest, _ := bytes.Cut(text, []byte(label))
	digits := rest[:max(0, bytes.IndexAny(rest, " \n"))]
	number, _ := strconv.ParseUint(string(digits), 10, 64) // 0 if the label is absent
	return ID(number)
}
