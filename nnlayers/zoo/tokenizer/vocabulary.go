package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"strconv"
	"strings"
)

// A vocabulary keeps all its tokens in one string, so that the collector has few pointers to follow.
type vocabulary struct {
	text    string
	entries []entry
	slots   []int32 // a hash table of places in entries, counted from 1
	byID    []int32 // the same for each id
	count   int     // of different tokens
	longest int     // in bytes
}

type entry struct{ start, end, id int32 }

// A vocabularyBuilder collects tokens. Of two that are the same, the later one counts.
type vocabularyBuilder struct {
	text    strings.Builder
	entries []entry
}

func (b *vocabularyBuilder) add(token string, id int32) {
	start := b.text.Len()
	b.text.WriteString(token)
	b.entries = append(b.entries, entry{int32(start), int32(b.text.Len()), id})
}

func (b *vocabularyBuilder) build() (*vocabulary, error) {
	if len(b.entries) == 0 {
		return nil, errors.New("the vocabulary is empty")
	}
	const widestGap = 1 << 20
	v := &vocabulary{text: b.text.String(), entries: b.entries}
	v.slots = make([]int32, 2<<bits.Len(uint(len(b.entries)))) // at most half full
	size := 0
	for i, e := range v.entries {
		token := v.text[e.start:e.end]
		if e.id < 0 || int(e.id) > len(v.entries)+widestGap {
			return nil, fmt.Errorf("the token %q has the id %d, far outside the vocabulary", token, e.id)
		}
		slot := v.slot(token)
		if *slot == 0 {
			v.count++
		}
		*slot, size, v.longest = int32(i+1), max(size, int(e.id)+1), max(v.longest, len(token))
	}
	v.byID = make([]int32, size)
	for i, e := range v.entries {
		v.byID[e.id] = int32(i + 1)
	}
	return v, nil
}

// slot returns the slot that holds token, or the free one where it belongs.
func (v *vocabulary) slot(token string) *int32 {
	for i := maphash.String(hashSeed, token); ; i++ {
		slot := &v.slots[i&uint64(len(v.slots)-1)]
		if *slot == 0 {
			return slot
		}
		if e := v.entries[*slot-1]; v.text[e.start:e.end] == token {
			return slot
		}
	}
}

func (v *vocabulary) id(token string) (int32, bool) {
	if place := *v.slot(token); place != 0 {
		return v.entries[place-1].id, true
	}
	return 0, false
}

func (v *vocabulary) token(id int64) (string, bool) {
	if id < 0 || id >= int64(len(v.byID)) || v.byID[id] == 0 {
		return "", false
	}
	e := v.entries[v.byID[id]-1]
	return v.text[e.start:e.end], true
}

// byteIDs returns the ids of the tokens <0x00> to <0xFF>, with -1 for those that are missing.
func (v *vocabulary) byteIDs() byteFallback {
	ids := make(byteFallback, 256)
	for b := range ids {
		var ok bool
		if ids[b], ok = v.id(fmt.Sprintf("<0x%02X>", b)); !ok {
			ids[b] = -1
		}
	}
	return ids
}

// A byteFallback has the id of each byte, for text that no other token spells. It is nil if unused.
type byteFallback []int32

func (f byteFallback) spells(text string) bool {
	for i := 0; f != nil && i < len(text); i++ {
		if f[text[i]] < 0 {
			return false
		}
	}
	return f != nil
}

// readVocabulary reads {"token": id, ...} or [["token", score], ...].
func readVocabulary(data json.RawMessage) (v *vocabulary, scores []string, err error) {
	var b vocabularyBuilder
	scored := bytes.HasPrefix(data, []byte("["))
	for values := (scanner{string(data)}); ; {
		token, kind := values.next()
		if kind == noValue {
			break
		}
		number, numberKind := values.next()
		id := int64(len(b.entries))
		if scored {
			scores = append(scores, number)
		} else {
			id, err = strconv.ParseInt(number, 10, 32)
		}
		if kind != stringValue || numberKind != otherValue || err != nil {
			return nil, nil, fmt.Errorf("the vocabulary has %q and %q in place of a token and its number",
				token, number)
		}
		b.add(token, int32(id))
	}
	v, err = b.build()
	return v, scores, err
}

// A scanner reads the strings and numbers of valid JSON in order, whatever their nesting.
// Unlike encoding/json, it allocates only for strings with escapes.
type scanner struct{ rest string }

type valueKind int

const (
	noValue valueKind = iota
	stringValue
	otherValue
)

func (s *scanner) next() (value string, kind valueKind) {
	const separators = " \n,:[]{}\r\t"
	text := strings.TrimLeft(s.rest, separators)
	if text == "" {
		return "", noValue
	}
	if text[0] != '"' {
		end := strings.IndexAny(text, separators)
		if end < 0 {
			end = len(text)
		}
		s.rest = text[end:]
		return text[:end], otherValue
	}
	end, escaped := 1, false
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	s.rest = text[end+1:]
	if escaped {
		var unescaped string
		_ = json.Unmarshal([]byte(text[:end+1]), &unescaped) // the JSON is valid
		return unescaped, stringValue
	}
	return text[1:end], stringValue
}
