package tokenizer

import (
	"hash/maphash"
	"sync"
)

// A wordCache remembers the tokens of short words. Its size is fixed, and it holds no pointers
// for the collector to follow. A new word replaces the one in its slot.
type wordCache [1 << 13]cachedWord

type cachedWord struct {
	sync.Mutex
	length, count uint8
	text          [longestCached]byte
	starts, ends  [mostCachedTokens]uint8
	ids           [mostCachedTokens]int32
}

const longestCached, mostCachedTokens = 38, 8

var hashSeed = maphash.MakeSeed()

func (c *wordCache) slot(word string) *cachedWord {
	return &c[maphash.String(hashSeed, word)%uint64(len(c))]
}

func (c *wordCache) appendTokens(tokens []token, word string) (_ []token, found bool) {
	if len(word) > longestCached {
		return tokens, false
	}
	w := c.slot(word)
	w.Lock()
	defer w.Unlock()
	if string(w.text[:w.length]) != word {
		return tokens, false
	}
	for i, id := range w.ids[:w.count] {
		tokens = append(tokens, token{id: id, Span: Span{int(w.starts[i]), int(w.ends[i])}})
	}
	return tokens, true
}

func (c *wordCache) store(word string, tokens []token) {
	if len(word) > longestCached || len(tokens) > mostCachedTokens {
		return
	}
	w := c.slot(word)
	w.Lock()
	defer w.Unlock()
	w.length, w.count = uint8(copy(w.text[:], word)), uint8(len(tokens))
	for i, tok := range tokens {
		w.ids[i], w.starts[i], w.ends[i] = tok.id, uint8(tok.Start), uint8(tok.End)
	}
}
