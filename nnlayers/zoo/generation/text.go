package generation

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
)

// A Speller turns one text's tokens into whole characters as they come. A *tokenizer.Stream
// is one.
type Speller interface {
	// Next returns the text that id completes, which may be none.
	Next(id int64) string
	// Flush returns what is left at the end.
	Flush() string
}

// A Piece is the next part of the text that continues prompt number Row.
type Piece struct {
	Row  int
	Text string
}

// Text yields as text the tokens that write yields for the settings that it is given. It leaves out
// end tokens, and ends each text before its first stop string, of which it never yields a part.
// Each call of newSpeller returns a new one for a row.
func Text(
	s Settings, newSpeller func(row int) Speller, write func(Settings) iter.Seq2[Token, error],
) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		if slices.Contains(s.Stop, "") {
			yield(Piece{}, errors.New("a stop string is empty"))
			return
		}
		streams := map[int]*stream{}
		newStream := func(row int) *stream { return &stream{settings: &s, speller: newSpeller(row)} }
		forTokens := s
		forTokens.Stop = nil
		forTokens.StopWhen = func(row int, written []int64) bool {
			stopped := streams[row] != nil && streams[row].stopped
			if s.Beams > 1 && len(s.Stop) > 0 { // no token of a beam has been yielded yet
				stopped = newStream(row).stopsWithin(written)
			}
			return stopped || s.StopWhen != nil && s.StopWhen(row, written)
		}
		for token, err := range write(forTokens) {
			if err != nil {
				yield(Piece{}, err)
				return
			}
			if streams[token.Row] == nil {
				streams[token.Row] = newStream(token.Row)
			}
			if text := streams[token.Row].add(token.ID); text != "" && !yield(Piece{token.Row, text}, nil) {
				return
			}
		}
		for _, row := range slices.Sorted(maps.Keys(streams)) {
			if text := streams[row].flush(); text != "" && !yield(Piece{row, text}, nil) {
				return
			}
		}
	}
}

// A stream spells one text, and holds back what may be the start of a stop string.
type stream struct {
	settings *Settings
	speller  Speller
	held     string
	stopped  bool
}

func (s *stream) add(id int64) string {
	if slices.Contains(s.settings.Ends, id) {
		return s.flush()
	}
	return s.release(s.speller.Next(id))
}

func (s *stream) flush() string {
	if s.stopped {
		return ""
	}
	text := s.release(s.speller.Flush())
	s.stopped = true
	return text + s.held
}

func (s *stream) stopsWithin(ids []int64) bool {
	for _, id := range ids {
		s.add(id)
	}
	return s.stopped
}

// release returns as much of the held text and more as cannot be part of a stop string.
func (s *stream) release(more string) string {
	text := s.held + more
	whole, begun := len(text), len(text) // where the first stop string starts, and the first that may
	for _, stop := range s.settings.Stop {
		if i := strings.Index(text, stop); i >= 0 {
			whole = min(whole, i)
		}
		for i := max(len(text)-len(stop), 0); i < begun; i++ {
			if strings.HasPrefix(stop, text[i:]) {
				begun = i
			}
		}
	}
	if whole < len(text) {
		s.held, s.stopped = "", true
		return text[:whole]
	}
	s.held = text[begun:]
	return text[:begun]
}
