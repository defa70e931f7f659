package onnx

import (
	"errors"
	"fmt"
	"strings"
)

// ErrUnsupported is the cause when a sound file has ops, attributes or dtypes that Strut cannot
// follow. The error is an [UnsupportedError].
var ErrUnsupported = errors.New("the model cannot be followed")

// An UnsupportedError lists all that stands in the way of a model.
type UnsupportedError struct{ Parts []UnsupportedPart }

// An UnsupportedPart is a node, an input or an output that cannot be followed.
type UnsupportedPart struct {
	// Where names it, as in `node "a" ("Op")`. Op is empty unless it is a node.
	Where, Op string
	Cause     error
}

func (e *UnsupportedError) add(where, op string, cause error) {
	e.Parts = append(e.Parts, UnsupportedPart{where, op, cause})
}

// Unwrap returns [ErrUnsupported].
func (e *UnsupportedError) Unwrap() error { return ErrUnsupported }

const mostLines = 50

// Error has a line for each part. If there are many, those of one op and cause share a line.
func (e *UnsupportedError) Error() string {
	type kind struct{ op, cause string }
	var firsts []UnsupportedPart
	counts := map[kind]int{}
	for _, part := range e.Parts {
		k := kind{part.Op, part.Cause.Error()}
		if counts[k]++; counts[k] == 1 || len(e.Parts) <= mostLines {
			firsts = append(firsts, part)
		}
	}
	lines := []string{ErrUnsupported.Error() + ":"}
	for _, part := range firsts[:min(len(firsts), mostLines)] {
		line := fmt.Sprintf("%s: %.500s", part.Where, part.Cause)
		if more := counts[kind{part.Op, part.Cause.Error()}] - 1; more > 0 && len(e.Parts) > mostLines {
			line += fmt.Sprintf(" (and %d more like it)", more)
		}
		lines = append(lines, line)
	}
	if len(firsts) > mostLines {
		lines = append(lines, fmt.Sprintf("and %d more causes", len(firsts)-mostLines))
	}
	return strings.Join(lines, "\n\t")
}
