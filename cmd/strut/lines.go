package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	longestLine = 4 << 20
	linesAtOnce = 256
)

// readLines calls use with the lines that have arrived, so a file is read in batches and a slow
// pipe waits for nothing. It leaves out line ends and a byte order mark.
func readLines(r io.Reader, use func(lines []string) error) error {
	buffered := bufio.NewReader(r)
	r = buffered
	// The decoder waits for three bytes, which a short first line may not have.
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xEF {
		r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	}
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), longestLine)
	scanner.Split(wholeLines)
	count := 0
	for scanner.Scan() {
		text := scanner.Text()
		// A stray CR ends no line, or the results would not match the lines that other tools count.
		if count == 0 && !strings.Contains(text, "\n") && strings.Contains(strings.TrimSpace(text), "\r") {
			return errors.New("the lines end with CR alone; save them with LF or CRLF")
		}
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		for i, line := range lines {
			lines[i] = strings.TrimSuffix(line, "\r")
		}
		for some := range slices.Chunk(lines, linesAtOnce) {
			if err := use(some); err != nil {
				return err
			}
		}
		count += len(lines)
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB; split it", count+1, longestLine>>20)
	}
	return scanner.Err()
}

// wholeLines is a bufio.SplitFunc whose token is all the lines that are complete.
func wholeLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
