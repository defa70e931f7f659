package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// bpe starts from characters, and keeps merging the pair of neighbours that has the lowest rank.
type bpe struct {
	vocab          *vocabulary
	merges         map[[2]int32]merge
	ranks          []int32 // of each id, in place of merges: see scoredMerge
	prefix, suffix string  // of each character but a word's first; of its last
	unknown        int32   // -1 drops unknown characters
	fallback       byteFallback
	fuseUnknown    bool
	wholeWords     bool // a word in the vocabulary is one token, whatever the merges say
}

type merge struct{ rank, id int32 }

func newBPE(d modelDescription, vocab *vocabulary) (_ model, err error) {
	if d.Dropout != 0 {
		return nil, errors.New("BPE with dropout is not supported")
	}
	m := &bpe{
		vocab: vocab, prefix: valueOr(d.Prefix, ""), suffix: d.Suffix,
		unknown: -1, fuseUnknown: d.FuseUnknown, wholeWords: d.IgnoreMerges,
	}
	if d.ByteFallback {
		m.fallback = vocab.byteIDs()
	}
	if valueOr(d.Unknown, "") != "" {
		if m.unknown, err = d.unknownID(vocab); err != nil {
			return nil, err
		}
	}
	if d.scores != nil {
		m.ranks = ranksOf(d.scores)
		return m, nil
	}
	m.merges = make(map[[2]int32]merge, max(m.vocab.count, len(d.mergeList)))
	for rank, pair := range d.mergeList {
		left, right, _ := strings.Cut(pair, " ")
		if err := m.addMerge(int32(rank), left, right); err != nil {
			return nil, err
		}
	}
	return m, m.readMerges(string(d.Merges))
}

// readMerges reads ["a b", ...] or [["a", "b"], ...].
func (m *bpe) readMerges(list string) error {
	nested := strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(list, "[")), "[")
	values := scanner{list}
	for rank := int32(0); ; rank++ {
		left, kind := values.next()
		if kind != stringValue {
			if kind == otherValue && left != "null" {
				return fmt.Errorf("merge %d is %s, not a pair of tokens", rank+1, left)
			}
			return nil
		}
		var right string
		if nested {
			right, _ = values.next()
		} else {
			left, right, _ = strings.Cut(left, " ")
		}
		if err := m.addMerge(rank, left, right); err != nil {
			return err
		}
	}
}

func (m *bpe) addMerge(rank int32, left, right string) error {
	var ids [3]int32
	for i, token := range [...]string{left, right, left + right[min(len(m.prefix), len(right)):]} {
		var ok bool
		if ids[i], ok = m.vocab.id(token); !ok {
			return fmt.Errorf("merge %d joins %q and %q, but the vocabulary lacks %q",
				rank+1, left, right, token)
		}
	}
	m.merges[[2]int32{ids[0], ids[1]}] = merge{rank, ids[2]}
	return nil
}

// A symbol is in a linked list of a word's tokens. Its length is 0 once it is merged into the one before.
type symbol struct{ id, length, previous, next int32 }

func (m *bpe) appendTokens(tokens []token, word string) []token {
	if m.wholeWords {
		if id, ok := m.vocab.id(word); ok {
			return append(tokens, token{id: id, Span: Span{0, len(word)}})
		}
	}
	symbols := m.characters(make([]symbol, 0, len(word)), word)
	m.mergeAll(symbols)
	at := 0
	for _, s := range symbols {
		if s.length > 0 {
			// The bytes of a prefix or suffix can run past the end of the word.
			span := Span{min(at, len(word)-1), min(at+int(s.length), len(word))}
			tokens = append(tokens, token{id: s.id, Span: span})
			at += int(s.length)
		}
	}
	return tokens
}

func (m *bpe) characters(symbols []symbol, word string) []symbol {
	add := func(id int32, length int) {
		if n := int32(len(symbols)); length > 0 {
			symbols = append(symbols, symbol{id, int32(length), n - 1, n + 1})
		}
	}
	unknown := 0 // bytes of unknown text that have no symbol yet
	for i, r := range word {
		size := utf8.RuneLen(r)
		char := word[i : i+size]
		if i > 0 {
			char = m.prefix + char
		}
		if i+size == len(word) {
			char += m.suffix
		}
		switch id, known := m.vocab.id(char); {
		case known:
			add(m.unknown, unknown)
			add(id, size)
			unknown = 0
		case m.fallback.spells(char):
			for j := range len(char) {
				add(m.fallback[char[j]], 1)
			}
		case m.unknown < 0:
		case m.fuseUnknown:
			unknown += size
		default:
			add(m.unknown, unknown)
			unknown = size
		}
	}
	add(m.unknown, unknown)
	return symbols
}

func (m *bpe) mergeAll(symbols []symbol) {
	mergeAt := func(i int32) (merge, bool) {
		if i < 0 || symbols[i].length == 0 || int(symbols[i].next) == len(symbols) {
			return merge{}, false
		}
		left, right := symbols[i].id, symbols[symbols[i].next].id
		if m.ranks != nil {
			return m.scoredMerge(left, right)
		}
		found, ok := m.merges[[2]int32{left, right}]
		return found, ok
	}
	queue := make(mergeQueue, 0, len(symbols))
	offer := func(i int32) {
		if found, ok := mergeAt(i); ok {
			queue = queue.push(candidate{int64(found.rank)<<32 | int64(i), found.id})
		}
	}
	for i := range symbols {
		offer(int32(i))
	}
	for len(queue) > 0 {
		best := queue[0]
		queue = queue.withoutFirst()
		i := int32(best.order)
		if found, ok := mergeAt(i); !ok || found.id != best.id {
			continue // a neighbour has changed since
		}
		left, right := &symbols[i], &symbols[symbols[i].next]
		left.id, left.length, left.next = best.id, left.length+right.length, right.next
		right.length = 0
		if int(left.next) < len(symbols) {
			symbols[left.next].previous = i
		}
		offer(left.previous)
		offer(i)
	}
}

type candidate struct {
	order int64 // the rank, then the place of the left symbol
	id    int32
}

// A mergeQueue is a binary heap. container/heap would allocate for each candidate.
type mergeQueue []candidate

func (q mergeQueue) push(c candidate) mergeQueue {
	q = append(q, c)
	for i := len(q) - 1; i > 0 && q[i].order < q[(i-1)/2].order; i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
	return q
}

func (q mergeQueue) withoutFirst() mergeQueue {
	q[0] = q[len(q)-1]
	q = q[:len(q)-1]
	for i, child := 0, 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].order < q[child].order {
			child++
		}
		if q[i].order <= q[child].order {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	return q
}
