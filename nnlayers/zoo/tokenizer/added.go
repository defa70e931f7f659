package tokenizer

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/chars"
)

// An addedToken is found in a text as a whole, before the model sees the rest.
type addedToken struct {
	ID             int32
	Content        string
	Special        bool
	Normalized     *bool // it is looked for after normalizing; by default, if it is not special
	SingleWord     bool  `json:"single_word"`
	Lstrip, Rstrip bool  // it takes the white space on that side with it

	bare    bool   // the file gave only its content
	matched string // the content as it is looked for, and decoded
}

// parseToken reads a token with its flags, or only its content.
func parseToken(data json.RawMessage) (token addedToken, err error) {
	if data[0] == '"' {
		token = bareToken("")
		err = json.Unmarshal(data, &token.Content)
	} else {
		err = json.Unmarshal(data, &token)
	}
	return token, err
}

func bareToken(content string) addedToken {
	return addedToken{Content: content, Special: true, bare: true}
}

type addedTokens struct {
	list            []addedToken
	byContent       map[string]int
	byID            map[int64]int
	next            int32 // one more than the largest id
	raw, normalized trie
	wordChars       *chars.Set
}

func (a *addedTokens) withContent(content string) *addedToken {
	if i, ok := a.byContent[content]; ok {
		return &a.list[i]
	}
	return nil
}

func (a *addedTokens) withID(id int64) *addedToken {
	if i, ok := a.byID[id]; ok {
		return &a.list[i]
	}
	return nil
}

// add gives a token the id that it already has, or the next free one. As in transformers, the id
// in the file only decides the order.
func (a *addedTokens) add(token addedToken, vocab *vocabulary) {
	if token.Content == "" {
		return
	}
	if old := a.withContent(token.Content); old != nil {
		token.Normalized = new(valueOr(token.Normalized, !token.Special))
		token.ID, token.Special = old.ID, token.Special || old.Special
		*old = token
		return
	}
	var known bool
	if token.ID, known = vocab.id(token.Content); !known {
		token.ID = max(a.next, int32(vocab.count))
	}
	a.next = max(a.next, token.ID+1)
	a.byContent[token.Content], a.byID[int64(token.ID)] = len(a.list), len(a.list)
	a.list = append(a.list, token)
}

// index makes the tokens ready to be looked for.
func (a *addedTokens) index(normalize normalizer) {
	a.wordChars = chars.Named("word")
	for i := range a.list {
		token := &a.list[i]
		if token.matched = token.Content; valueOr(token.Normalized, !token.Special) {
			token.matched = normalize(newPiece(token.Content)).text
			a.normalized.insert(token.matched, i)
		} else {
			a.raw.insert(token.matched, i)
		}
	}
}

// split hands each token of wanted in p to found, and the text between them to between.
func (a *addedTokens) split(
	wanted *trie, p piece, untrusted spanSet, found func(piece, int32), between func(piece),
) {
	text, done := p.text, 0
	for at := 0; at < len(text) && wanted.edges != nil; {
		if !wanted.starts[text[at]] {
			at++
			continue
		}
		index, length := wanted.longest(text[at:])
		start, end := at, at+length
		at = max(end, at+1)
		if length == 0 {
			continue
		}
		token := &a.list[index]
		if token.Special && untrusted.overlaps(p.source(start, end)) {
			if !untrusted.overlaps(p.sourceAt(end - 1)) {
				at = start + 1 // a trusted token may start inside this one
			}
			continue
		}
		if token.SingleWord && a.touchesWord(text[:start], text[end:]) {
			continue
		}
		if token.Lstrip {
			start = done + len(strings.TrimRightFunc(text[done:max(start, done)], unicode.IsSpace))
		}
		if token.Rstrip {
			end = len(text) - len(strings.TrimLeftFunc(text[max(end, done):], unicode.IsSpace))
		}
		if done < start {
			between(p.slice(done, start))
		}
		if start < end {
			found(p.slice(start, end), token.ID)
		}
		done = end
	}
	if done < len(text) {
		between(p.slice(done, len(text)))
	}
}

func (a *addedTokens) touchesWord(before, after string) bool {
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	return a.wordChars.Has(left) || a.wordChars.Has(right)
}

// A trie finds the longest of a set of strings at the start of a text. Node 0 is its root.
type trie struct {
	starts [256]bool
	edges  map[int]int // from node<<8 | byte
	values map[int]int
}

func (t *trie) insert(key string, value int) {
	if key == "" {
		return
	}
	if t.edges == nil {
		t.edges, t.values = map[int]int{}, map[int]int{}
	}
	t.starts[key[0]] = true
	node := 0
	for i := range len(key) {
		edge := node<<8 | int(key[i])
		if t.edges[edge] == 0 {
			t.edges[edge] = len(t.edges) + 1
		}
		node = t.edges[edge]
	}
	if _, taken := t.values[node]; !taken {
		t.values[node] = value
	}
}

func (t *trie) longest(text string) (value, length int) {
	node := 0
	for i := range len(text) {
		if node = t.edges[node<<8|int(text[i])]; node == 0 {
			break
		}
		if v, ok := t.values[node]; ok {
			value, length = v, i+1
		}
	}
	return value, length
}
