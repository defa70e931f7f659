package tokenizer

import (
	"errors"
	"fmt"
)

// A Truncation says which text loses tokens when an input is over the limit.
type Truncation int

const (
	// LongestFirst cuts the longer text, and both once they are equally long.
	LongestFirst Truncation = iota
	// OnlyFirst cuts the first text.
	OnlyFirst
	// OnlySecond cuts the second text.
	OnlySecond
	// Refuse cuts nothing, and gives [ErrTooLong].
	Refuse
)

// A Side is an end of a text. The zero value is the side that the tokenizer's files name.
type Side int

// The two sides.
const (
	Right Side = iota + 1
	Left
)

func (s Side) or(fallback Side) Side {
	if s == 0 {
		return fallback
	}
	return s
}

// ErrTooLong is the cause when an input is over the limit and cannot be cut as the options ask.
var ErrTooLong = errors.New("the input is too long")

// fit returns how many tokens to keep of each text.
func (o Options) fit(first, second, specials int) (keep [2]int, err error) {
	room, total := o.Limit-specials, first+second+specials
	switch {
	case o.Limit == 0 || total <= o.Limit:
		return [2]int{first, second}, nil
	case room < 1:
		return keep, fmt.Errorf("%w: a limit of %d tokens leaves no room for text", ErrTooLong, o.Limit)
	case o.Truncation == LongestFirst && first > second:
		second = min(second, room/2)
		return [2]int{room - second, second}, nil
	case o.Truncation == LongestFirst:
		first = min(first, room/2)
		return [2]int{first, room - first}, nil
	case o.Truncation == OnlyFirst && second < room:
		return [2]int{room - second, second}, nil
	case o.Truncation == OnlySecond && first < room:
		return [2]int{first, room - first}, nil
	case o.Truncation == Refuse:
		return keep, fmt.Errorf("%w: it has %d tokens, and the limit is %d", ErrTooLong, total, o.Limit)
	}
	return keep, fmt.Errorf("%w: the text that may not be cut fills the limit of %d tokens alone",
		ErrTooLong, o.Limit)
}

// Windows is [Tokenizer.Tokenize] that loses nothing: the text that is cut goes on in further
// encodings, which overlap by o.Stride tokens. Of a pair, the other text is whole in each of them.
func (t *Tokenizer) Windows(in Input, o Options) ([]Encoding, error) {
	p, err := t.prepare(in, o)
	if err != nil {
		return nil, err
	}
	var skip [2]int
	windows := []Encoding{p.window(skip)}
	cut, long := windows[0].Cut, 0
	if cut[1] > 0 {
		long = 1
	}
	switch {
	case cut[long] == 0:
		return windows, nil
	case cut[1-long] > 0:
		return nil, fmt.Errorf("%w: both texts would be cut; choose OnlyFirst or OnlySecond", ErrTooLong)
	case o.Stride < 0 || o.Stride >= p.keep[long]:
		return nil, fmt.Errorf("the stride is %d; it must be from 0 to %d, less than a window's text",
			o.Stride, p.keep[long]-1)
	}
	for skip[long] < cut[long] {
		skip[long] += p.keep[long] - o.Stride
		windows = append(windows, p.window(skip))
	}
	return windows, nil
}
