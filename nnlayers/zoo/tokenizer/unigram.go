package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// unigram splits a word into the tokens whose scores have the highest sum.
type unigram struct {
	vocab        *vocabulary
	scores       []float64
	unknown      int32
	unknownScore float64
	fallback     byteFallback
	longestFrom  [256]int // the length of the longest token that starts with a byte
}

func newUnigram(d modelDescription, vocab *vocabulary, scores []string) (_ model, err error) {
	m := &unigram{vocab: vocab, scores: make([]float64, len(scores)), unknown: valueOr(d.UnknownID, -1)}
	if m.unknown < 0 || int(m.unknown) >= len(scores) {
		return nil, errors.New("a Unigram model needs a score for each token, and an unk_id among them")
	}
	for id, score := range scores {
		token, _ := vocab.token(int64(id))
		if m.scores[id], err = strconv.ParseFloat(score, 64); err != nil {
			return nil, fmt.Errorf("the token %q has the score %s", token, score)
		}
		if token != "" {
			m.longestFrom[token[0]] = max(m.longestFrom[token[0]], len(token))
		}
	}
	const unknownPenalty = 10
	m.unknownScore = slices.Min(m.scores) - unknownPenalty
	if d.ByteFallback {
		m.fallback = vocab.byteIDs()
	}
	return m, nil
}

// A route is the best way found to split a word up to some place: its score and its last token.
type route struct {
	score      float64
	id, length int32
}

func (m *unigram) bestRoutes(word string) []route {
	best := make([]route, len(word)+1)
	offer := func(start, end int, id int32, score float64) {
		if score += best[start].score; best[end].length == 0 || score > best[end].score {
			best[end] = route{score, id, int32(end - start)}
		}
	}
	for start, r := range word {
		afterChar := start + utf8.RuneLen(r)
		last := max(afterChar, min(len(word), start+m.longestFrom[word[start]]))
		for end := afterChar; end <= last; end++ {
			if end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			if id, ok := m.vocab.id(word[start:end]); ok {
				offer(start, end, id, m.scores[id])
			} else if end == afterChar {
				offer(start, end, m.unknown, m.unknownScore)
			}
		}
	}
	return best
}

func (m *unigram) appendTokens(tokens []token, word string) []token {
	best, first := m.bestRoutes(word), len(tokens)
	for end := len(word); end > 0; {
		id, start := best[end].id, end-int(best[end].length)
		for id == m.unknown && start > 0 && best[start].id == m.unknown {
			start -= int(best[start].length)
		}
		span, inBytes := Span{start, end}, false
		if id == m.unknown {
			if whole, known := m.vocab.id(word[start:end]); known {
				id = whole
			} else {
				inBytes = m.fallback.spells(word[start:end])
			}
		}
		if inBytes {
			for i := end - 1; i >= start; i-- {
				tokens = append(tokens, token{id: m.fallback[word[i]], Span: span})
			}
		} else {
			tokens = append(tokens, token{id: id, Span: span})
		}
		end = start
	}
	slices.Reverse(tokens[first:])
	return tokens
}
