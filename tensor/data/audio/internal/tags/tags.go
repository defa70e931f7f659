// Package tags skips the titles and pictures that programs put around MP3 and FLAC streams.
package tags

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// Skip discards the ID3 and APE tags that come next, if any.
func Skip(r *bufio.Reader) error {
	for {
		start, err := r.Peek(32)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || size(start) == 0 {
			return err
		}
		if _, err := r.Discard(size(start)); err != nil {
			return err
		}
	}
}

func size(start []byte) int {
	switch {
	case bytes.HasPrefix(start, []byte("TAG")):
		return 128
	case bytes.HasPrefix(start, []byte("APETAGEX")):
		if isHeader := start[23]&0x20 != 0; !isHeader {
			return 32
		}
		return 32 + int(binary.LittleEndian.Uint32(start[12:])&(1<<30-1))
	case bytes.HasPrefix(start, []byte("ID3")):
		body := 0
		for _, b := range start[6:10] {
			body = body<<7 | int(b&0x7f)
		}
		if hasFooter := start[5]&0x10 != 0; hasFooter {
			body += 10
		}
		return 10 + body
	}
	return 0
}
