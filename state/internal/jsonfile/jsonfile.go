// Package jsonfile decodes JSON files that people edit, with errors that give the line.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Decode is json.Unmarshal for the whole text of a file, which may begin with a byte-order mark.
func Decode(text []byte, into any) error {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	err := json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return AtOffset(text, syntax.Offset, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// An UnmarshalJSON method counts from the start of its own value. That puts the offset
		// before the field's name, which is then the best place to point at.
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		name := bytes.Index(text, []byte(`"`+field+`"`))
		return AtOffset(text, max(wrong.Offset, int64(name)+1), err)
	}
	return err
}

// AtOffset adds to err the line of the last of the first offset bytes of text.
func AtOffset(text []byte, offset int64, err error) error {
	before := text[:max(0, min(offset, int64(len(text)))-1)]
	return fmt.Errorf("line %d: %w", 1+bytes.Count(before, []byte("\n")), err)
}
