package tokenizer

// An Input is one text or two.
type Input struct {
	texts [2]string
	pair  bool
}

// Text returns the input of one text.
func Text(text string) Input { return Input{texts: [2]string{text}} }

// Pair returns the input of two texts, such as a question and a passage.
func Pair(first, second string) Input { return Input{[2]string{first, second}, true} }

// Options say how an input is encoded. The zero value adds the special tokens and cuts nothing.
type Options struct {
	// Bare leaves out the special tokens that the model expects around a text.
	Bare bool
	// Untrusted keeps special tokens that are spelt out in the input as ordinary text.
	Untrusted bool
	// Limit is the most tokens in an encoding, special ones included. 0 is no limit.
	Limit int
	// Truncation says which text loses tokens if the input is over the limit.
	Truncation Truncation
	// Side is the end of a text that loses them.
	Side Side
	// Stride is the number of tokens that each of the [Tokenizer.Windows] shares with the one before.
	Stride int
}

// An Encoding describes the tokens of an input. Each slice has an element for each token.
type Encoding struct {
	IDs []int64
	// TypeIDs tell a model such as BERT which text of a pair a token belongs to.
	TypeIDs []int64
	// Offsets are the bytes of its own text that a token came from, always whole characters.
	Offsets []Span
	// Words count the words of each text from 0. They are -1 where Special is true.
	Words []int
	// Sequences are 0 for the first text, 1 for the second, and -1 where Special is true.
	Sequences []int
	// Special marks the tokens that were put around the texts, not those that were spelt out in them.
	Special []bool
	// Cut is the number of tokens of the first and second text that are left out.
	Cut [2]int
}

// Truncated reports whether a part of the input is left out.
func (e Encoding) Truncated() bool { return e.Cut != [2]int{} }

// Encode returns the ids of text, with the special tokens that the model expects around it, such
// as BERT's [CLS] and [SEP]. A special token that is spelt out in the text gets its own id.
// Bytes that are not UTF-8 count as U+FFFD.
func (t *Tokenizer) Encode(text string) []int64 {
	tokens := t.tokens(text, nil)
	ids := make([]int64, 0, len(tokens)+len(t.framing.single))
	for _, s := range t.framing.single {
		if s.text == noText {
			ids = append(ids, int64(s.id))
		} else {
			ids = appendIDs(ids, tokens)
		}
	}
	return ids
}

// EncodeChat returns the ids of a rendered chat, which spells out its own special tokens, so none
// are added. A special token that lies even partly in an untrusted span stays ordinary text.
// Otherwise the spans change nothing: a word may cross their ends.
func (t *Tokenizer) EncodeChat(text string, untrusted []Span) []int64 {
	tokens := t.tokens(text, newSpanSet(untrusted))
	return appendIDs(make([]int64, 0, len(tokens)), tokens)
}

// TokenizeChat is [Tokenizer.EncodeChat] in full detail.
func (t *Tokenizer) TokenizeChat(text string, untrusted []Span) Encoding {
	p := prepared{Tokenizer: t, in: Text(text), slots: []slot{{text: 0}}}
	p.texts[0] = t.tokens(text, newSpanSet(untrusted))
	p.keep[0] = len(p.texts[0])
	return p.window([2]int{})
}

func appendIDs(ids []int64, tokens []token) []int64 {
	for _, tok := range tokens {
		ids = append(ids, int64(tok.id))
	}
	return ids
}

// Tokenize encodes an input in full detail. It fails only if the input cannot be cut to the limit.
func (t *Tokenizer) Tokenize(in Input, o Options) (Encoding, error) {
	e, err := t.prepare(in, o)
	if err != nil {
		return Encoding{}, err
	}
	return e.window([2]int{}), nil
}

// prepared is an input whose texts have become tokens.
type prepared struct {
	*Tokenizer
	in      Input
	slots   []slot
	texts   [2][]token
	keep    [2]int // how many tokens of each text fit
	cutLeft bool
}

func (t *Tokenizer) prepare(in Input, o Options) (p prepared, err error) {
	p = prepared{Tokenizer: t, in: in, cutLeft: o.Side.or(t.cutSide) == Left}
	template, specials := t.framing.single, 0
	if in.pair {
		template = t.framing.pair
	}
	for _, s := range template {
		if s.text == noText {
			if o.Bare {
				continue
			}
			specials++
		}
		p.slots = append(p.slots, s)
	}
	for i, text := range in.texts {
		var untrusted spanSet
		if o.Untrusted {
			untrusted = spanSet{{0, len(text)}}
		}
		if text != "" {
			p.texts[i] = t.tokens(text, untrusted)
		}
	}
	p.keep, err = o.fit(len(p.texts[0]), len(p.texts[1]), specials)
	return p, err
}

// window frames the tokens that fit, after it skips some of each text at the end that is not cut.
func (p prepared) window(skip [2]int) Encoding {
	n := p.keep[0] + p.keep[1] + len(p.slots)
	e := Encoding{
		IDs: make([]int64, 0, n), TypeIDs: make([]int64, 0, n), Offsets: make([]Span, 0, n),
		Words: make([]int, 0, n), Sequences: make([]int, 0, n), Special: make([]bool, 0, n),
	}
	add := func(s slot, tok token) {
		e.IDs, e.TypeIDs = append(e.IDs, int64(tok.id)), append(e.TypeIDs, int64(s.kind))
		e.Offsets, e.Words = append(e.Offsets, tok.Span), append(e.Words, int(tok.word))
		e.Sequences, e.Special = append(e.Sequences, s.text), append(e.Special, s.text == noText)
	}
	for _, s := range p.slots {
		if s.text == noText {
			add(s, token{id: s.id, word: -1})
			continue
		}
		all := p.texts[s.text]
		start, end := skip[s.text], min(len(all), skip[s.text]+p.keep[s.text])
		if p.cutLeft {
			start, end = len(all)-end, len(all)-start
		}
		e.Cut[s.text] = len(all) - (end - start)
		for i, tok := range all[start:end] {
			tok.Span = p.offsets(tok, p.in.texts[s.text], i == 0)
			add(s, tok)
		}
	}
	return e
}
