package safetensors

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/strut/strut/state/internal/jsonfile"
	"github.com/strut/strut/state/internal/stored"
)

// A walker visits JSON objects a member at a time. Decoding into a map would lose their order and duplicates, and
// would find a limit passed only when the memory was spent.
type walker struct {
	decoder *json.Decoder
	input   *io.LimitedReader
}

func newWalker(r io.Reader) *walker {
	input := &io.LimitedReader{R: r, N: math.MaxInt64}
	return &walker{json.NewDecoder(input), input}
}

var errCorruptJSON = errors.New("corrupt JSON")

func corruptJSON(err error) error {
	return fmt.Errorf("%w: %w", errCorruptJSON, stored.Truncated(err))
}

// document is object for one that fills the input.
func (w *walker) document(member func(key string) error) error {
	if err := w.object(member); err != nil {
		return err
	}
	if _, err := w.decoder.Token(); !errors.Is(err, io.EOF) {
		return corruptJSON(errors.New("something follows the object"))
	}
	return nil
}

// object calls member, which must read the value, for each key of the next object.
func (w *walker) object(member func(key string) error) error {
	if open, err := w.decoder.Token(); err != nil || open != json.Delim('{') {
		return corruptJSON(cmp.Or(err, errors.New("it is not an object")))
	}
	for w.decoder.More() {
		token, err := w.decoder.Token()
		if err != nil {
			return corruptJSON(err)
		}
		key, _ := token.(string)
		if err := member(key); err != nil {
			return err
		}
	}
	if _, err := w.decoder.Token(); err != nil {
		return corruptJSON(err)
	}
	return nil
}

// decode reads a value of at most limit bytes, and never buffers much more.
func (w *walker) decode(into any, limit int64) error {
	start := w.decoder.InputOffset()
	w.input.N = limit + 1
	err := w.decoder.Decode(into)
	tooLong := err != nil && w.input.N == 0 || w.decoder.InputOffset()-start > limit
	w.input.N = math.MaxInt64
	switch {
	case tooLong:
		return fmt.Errorf("its JSON is over the limit of %d bytes, in size or nesting depth", limit)
	case err != nil:
		return corruptJSON(err)
	}
	return nil
}

// withLine adds the line to an error of the walk, for which it reads the text again.
func (w *walker) withLine(err error, again io.Reader) error {
	text, readErr := io.ReadAll(again)
	if readErr != nil {
		return err
	}
	offset := w.decoder.InputOffset()
	// A decoder stops before the value with the bad syntax, which can be many lines long.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{}))
	if ok && errors.Is(err, errCorruptJSON) {
		offset = syntax.Offset
	}
	return jsonfile.AtOffset(text, offset, err)
}
