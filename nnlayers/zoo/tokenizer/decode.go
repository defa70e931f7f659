package tokenizer

import (
	"slices"
	"strings"
)

// Decode returns the text of ids, special tokens included. It skips an id that has no token, and
// gives U+FFFD for bytes that make no character.
func (t *Tokenizer) Decode(ids []int64) string { return t.NewStream(StreamOptions{}).all(ids) }

// DecodeText is [Tokenizer.Decode] without the special tokens.
func (t *Tokenizer) DecodeText(ids []int64) string {
	return t.NewStream(StreamOptions{SkipSpecial: true}).all(t.withoutWhisperPrompt(ids))
}

// StreamOptions say what a [Stream] decodes.
type StreamOptions struct {
	// After holds the ids that came before, such as a prompt. Their text is left out, but they
	// decide whether the first new word starts with a space.
	After []int64
	// SkipSpecial leaves out special tokens.
	SkipSpecial bool
}

// A Stream decodes ids as they come. Its pieces are whole characters, and together they are the
// text that decoding all ids at once would give. It is for one goroutine.
type Stream struct {
	tokenizer   *Tokenizer
	skipSpecial bool
	steps       []decoding
	text        []byte
}

// NewStream returns a stream that has seen no ids but o.After.
func (t *Tokenizer) NewStream(o StreamOptions) *Stream {
	s := &Stream{tokenizer: t, skipSpecial: o.SkipSpecial}
	s.steps = []decoding{{push: func(text string) { s.text = append(s.text, text...) }}}
	for _, d := range slices.Backward(t.decoders) {
		s.steps = slices.Insert(s.steps, 0, d(s.steps[0].push))
	}
	s.all(o.After)
	return s
}

// Next returns the text that is certain once id is added. It is empty while a later id could
// still change the text, as inside a character.
func (s *Stream) Next(id int64) string {
	s.push(id)
	return s.take()
}

// Flush returns the text that was held back. Call it after the last id.
func (s *Stream) Flush() string {
	for _, step := range s.steps {
		if step.flush != nil {
			step.flush()
		}
	}
	return s.take()
}

func (s *Stream) all(ids []int64) string {
	for _, id := range ids {
		s.push(id)
	}
	return s.Flush()
}

func (s *Stream) push(id int64) {
	t := s.tokenizer
	switch added := t.added.withID(id); {
	case added == nil:
		if token, ok := t.vocab.token(id); ok {
			s.steps[0].push(token)
		}
	case s.skipSpecial && added.Special:
	case t.whisper && isTimestamp(added.Content):
		s.steps[0].flush() // it is left out, but no character goes on across it
	default:
		s.steps[0].push(added.matched)
	}
}

func (s *Stream) take() string {
	text := string(s.text)
	s.text = s.text[:0]
	return text
}

// isTimestamp reports whether a token is like Whisper's <|1.50|>.
func isTimestamp(token string) bool { return strings.Trim(token, "<|>0123456789") == "." }

// withoutWhisperPrompt drops the earlier text that Whisper was given as a hint.
func (t *Tokenizer) withoutWhisperPrompt(ids []int64) []int64 {
	if hint, ok := t.ID("<|startofprev|>"); !t.whisper || !ok || len(ids) == 0 || ids[0] != hint {
		return ids
	}
	start, _ := t.ID("<|startoftranscript|>")
	if i := slices.Index(ids, start); i >= 0 {
		return ids[i:]
	}
	return nil
}
