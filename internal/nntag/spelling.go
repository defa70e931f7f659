package nntag

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key returns a field's name in snake_case: QProj is q_proj, LN1 is ln1, RNNs
// is rnns and ByID is by_id. Keys are saved in files, so the rule is fixed.
func Key(field string) string {
	name := []rune(field)
	var key strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) && startsWord(name, i) {
			key.WriteByte('_')
		}
		key.WriteRune(unicode.ToLower(r))
	}
	return key.String()
}

// startsWord reports whether the capital at i begins a word.
func startsWord(name []rune, i int) bool {
	lower := func(j int) bool { return j < len(name) && unicode.IsLower(name[j]) }
	switch previous := name[i-1]; {
	case previous == '_':
		return false
	case unicode.IsDigit(previous):
		// The D of Conv2D and Conv2DBlock belongs to the number.
		return name[i] != 'D' || lower(i+1)
	case !unicode.IsUpper(previous):
		return true
	}
	plural := lower(i+1) && name[i+1] == 's' && !lower(i+2)
	return lower(i+1) && !plural
}

var words = []string{"param", "buffer", "ignore", "optional", "transient", "inline"}

// synonyms are what users of other frameworks and of encoding/json would write.
var synonyms = map[string]string{
	"parameter": "param", "parameters": "param", "weight": "param", "trainable": "param",
	"buf": "buffer", "-": "ignore", "skip": "ignore", "omit": "ignore",
	"omitempty": "optional", "omitzero": "optional", "opt": "optional", "nullable": "optional",
	"nonpersistent": "transient", "persistent=false": "transient",
	"squash": "inline", "flatten": "inline", "embed": "inline",
}

// nearestWord returns the word of a tag that was probably meant.
func nearestWord(word string) (meant string, ok bool) {
	word = strings.TrimSpace(word)
	if synonym, ok := synonyms[strings.ToLower(word)]; ok {
		return synonym, true
	}
	if at := strings.IndexAny(word, "=:"); at >= 0 {
		_, ok := Nearest(strings.ToLower(strings.TrimSpace(word[:at])), []string{"name", "key"})
		return "name=" + strings.TrimSpace(word[at+1:]), ok
	}
	return Nearest(strings.ToLower(word), words)
}

// Nearest returns the first of the candidates closest to word, if it is close
// enough for word to be a misspelling of it.
func Nearest(word string, candidates []string) (nearest string, ok bool) {
	best := min(2, len(word)/2) + 1
	for _, candidate := range candidates {
		if gap := len(word) - len(candidate); gap >= best || -gap >= best {
			continue
		}
		if d := distance(word, candidate); d < best {
			nearest, best, ok = candidate, d, true
		}
	}
	return nearest, ok
}

// distance is the Levenshtein distance, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Printable returns a key as it may be shown in a terminal: quoted if it has
// control characters, as one taken from a map can.
func Printable(key string) string {
	if !utf8.ValidString(key) ||
		strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(key)
	}
	return key
}
