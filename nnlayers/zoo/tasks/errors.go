package tasks

import (
	"context"
	"errors"
	"fmt"
)

// An InputError says which input is at fault. Index counts from 0.
type InputError struct {
	Index int
	Err   error
}

func (e *InputError) Error() string { return fmt.Sprintf("inputs[%d]: %v", e.Index, e.Err) }

func (e *InputError) Unwrap() error { return e.Err }

// A LengthError is the cause when a text has more tokens than the model may read.
type LengthError struct{ Tokens, Limit int }

func (e *LengthError) Error() string {
	return fmt.Sprintf("it has %d tokens, and the limit is %d; split it, or set Truncate to cut it",
		e.Tokens, e.Limit)
}

// ErrNotUTF8 is the cause when a text has bytes that are no character. A tokenizer would drop or
// replace them, and so change the words.
var ErrNotUTF8 = errors.New("the text is not UTF-8")

// eachInput returns what fn makes of each input, or the first error as an [*InputError].
func eachInput[I, R any](ctx context.Context, inputs []I, fn func(I) (R, error)) ([]R, error) {
	results := make([]R, len(inputs))
	for i, input := range inputs {
		var err error
		if err = ctx.Err(); err != nil {
			return nil, err
		}
		if results[i], err = fn(input); err != nil {
			return nil, &InputError{i, err}
		}
	}
	return results, nil
}
