package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A charsmap is SentencePiece's compiled table of replacements: a double-array trie whose values
// are places in a list of strings that each end in a zero byte.
type charsmap struct {
	units        []uint32
	replacements string
}

func readCharsmap(data []byte) (charsmap, error) {
	damaged := errors.New("the precompiled_charsmap is damaged")
	if len(data) < 8 {
		return charsmap{}, damaged
	}
	size, data := uint64(binary.LittleEndian.Uint32(data)), data[4:]
	if size < 4 || size > uint64(len(data)) || !utf8.Valid(data[size:]) {
		return charsmap{}, damaged
	}
	m := charsmap{make([]uint32, size/4), string(data[size:])}
	_, err := binary.Decode(data, binary.LittleEndian, m.units)
	return m, err
}

// lookup returns the replacement for the shortest prefix of text that has one.
func (m charsmap) lookup(text string) (replacement string, ok bool) {
	const hasValue, isValue = 1 << 8, 1 << 31
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	at, size := offset(m.units[0]), uint32(len(m.units))
	for i := 0; i < len(text) && text[i] != 0; i++ {
		at ^= uint32(text[i])
		if at >= size || m.units[at]&(isValue|0xFF) != uint32(text[i]) {
			break
		}
		unit := m.units[at]
		if at ^= offset(unit); unit&hasValue != 0 && at < size {
			start := min(int(m.units[at]&^isValue), len(m.replacements))
			replacement, _, _ = strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// normalize replaces a short grapheme cluster as a whole if it can, and else each character.
func (m charsmap) normalize(p piece) piece {
	const longestCluster = 5
	if !strings.ContainsFunc(p.text, m.mayChange) {
		return p
	}
	edits := make([]edit, 0, len(p.text))
	for rest, state := p.text, -1; rest != ""; {
		var cluster string
		cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if replacement, ok := m.lookup(cluster); ok && len(cluster) <= longestCluster {
			edits = appendReplacement(edits, utf8.RuneCountInString(cluster), replacement)
			continue
		}
		for _, r := range cluster {
			if replacement, ok := m.lookup(string(r)); ok {
				edits = appendReplacement(edits, 1, replacement)
			} else {
				edits = append(edits, edit{r, 1})
			}
		}
	}
	return p.apply(edits)
}

func (m charsmap) mayChange(r rune) bool {
	if r < ' ' || r >= utf8.RuneSelf {
		return true
	}
	_, found := m.lookup(string(r))
	return found
}

// appendReplacement pairs old and new characters one to one, and settles the difference at the end.
func appendReplacement(edits []edit, old int, replacement string) []edit {
	for _, r := range replacement {
		edits = append(edits, edit{r, int32(min(old, 1))})
		old = max(old-1, 0)
	}
	if len(edits) > 0 {
		edits[len(edits)-1].replaces += int32(old)
	}
	return edits
}
