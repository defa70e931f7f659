package gguf

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

// A header reads the start of a file, whose length no field states. It trusts no length before
// it has been held against the file's size. After an error it returns only zeros.
type header struct {
	file io.ReaderAt
	size int64
	read []byte // all of the file so far
	at   int
	err  error
}

func (h *header) fail(err error) {
	if h.err == nil {
		h.err = err
	}
}

// hasRoom reports whether count things of that many bytes each can follow.
func (h *header) hasRoom(count uint64, each int) bool {
	switch {
	case count > uint64(h.size-int64(h.at))/uint64(each):
		h.fail(fmt.Errorf("truncated or corrupt: a length of %d at byte %d passes the end of the file",
			count, h.at))
	case count > uint64(stored.MaxHeaderBytes-h.at)/uint64(each):
		h.fail(fmt.Errorf("the header is over the limit of %d bytes", stored.MaxHeaderBytes))
	}
	return h.err == nil
}

// take returns the next count things of that many bytes each.
func (h *header) take(count uint64, each int) []byte {
	if !h.hasRoom(count, each) {
		return nil
	}
	start, end := h.at, h.at+int(count)*each
	if had := len(h.read); end > had {
		const firstRead = 64 << 10
		want := int(min(int64(max(end, 2*had, firstRead)), h.size, stored.MaxHeaderBytes))
		h.read = slices.Grow(h.read, want-had)[:want]
		rest := io.NewSectionReader(h.file, int64(had), int64(want-had))
		if _, err := io.ReadFull(rest, h.read[had:]); err != nil {
			h.fail(stored.Truncated(err))
			return nil
		}
	}
	h.at = end
	return h.read[start:end]
}

func (h *header) uint32() uint32 {
	if b := h.take(4, 1); b != nil {
		return le.Uint32(b)
	}
	return 0
}

func (h *header) uint64() uint64 {
	if b := h.take(8, 1); b != nil {
		return le.Uint64(b)
	}
	return 0
}

func (h *header) text() []byte { return h.take(h.uint64(), 1) }

func (h *header) value() Value {
	start := h.at
	of, count := kind(h.uint32()), uint64(1)
	if of == arrayKind {
		of, count = kind(h.uint32()), h.uint64()
	}
	switch dtype, isNumber := numberTypes[of]; {
	case isNumber:
		h.take(count, dtype.Size())
	case of == stringKind:
		for ; count > 0 && h.hasRoom(count, 8); count-- {
			h.text()
		}
	case of == arrayKind:
		h.fail(errors.New("arrays of arrays are not supported"))
	default:
		h.fail(fmt.Errorf("corrupt: there is no type of value %d", of))
	}
	return Value(h.read[start:h.at])
}
