package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A framing is a post-processor: the templates for one text and for two, and how offsets are trimmed.
type framing struct {
	single, pair []slot
	// trims has an entry for each time that spaces are trimmed from the offsets. It is true if the
	// first token's space was added by the tokenizer, and so has no width.
	trims []bool
}

// A slot of a template holds one of the texts, or else a special token.
type slot struct {
	text     int // 0, 1 or noText
	id, kind int32
}

const noText = -1

func specialSlot(id, kind int32) slot { return slot{noText, id, kind} }

type templateItem struct {
	SpecialToken, Sequence *struct {
		ID   string
		Type int32 `json:"type_id"`
	}
}

func plainFraming() framing {
	return framing{single: []slot{{}}, pair: []slot{{}, {text: 1, kind: 1}}}
}

// bertFraming is [CLS] first [SEP] second [SEP], where the second text has the type 1.
func bertFraming(cls, sep int32) (single, pair []slot) {
	single = []slot{specialSlot(cls, 0), {}, specialSlot(sep, 0)}
	return single, append(single, slot{text: 1, kind: 1}, specialSlot(sep, 1))
}

// robertaFraming is <s> first </s> </s> second </s>, all of type 0.
func robertaFraming(cls, sep int32) (single, pair []slot) {
	single, _ = bertFraming(cls, sep)
	return single, append(single, specialSlot(sep, 0), slot{text: 1}, specialSlot(sep, 0))
}

func newFraming(description *stage) (framing, error) {
	f, templates := plainFraming(), 0
	for _, s := range description.flatten() {
		var err error
		switch s.Type {
		case "ByteLevel":
		case "BertProcessing":
			f.single, f.pair = bertFraming(s.Cls.id, s.Sep.id)
		case "RobertaProcessing":
			f.single, f.pair = robertaFraming(s.Cls.id, s.Sep.id)
		case "TemplateProcessing":
			if f.single, err = s.slots(s.Single, "A"); err == nil {
				f.pair, err = s.slots(s.Pair, "AB")
			}
		default:
			err = unsupported("post-processor", s.Type)
		}
		if s.Type != "ByteLevel" {
			templates++
		}
		if templates > 1 {
			err = errors.New("two post-processors that add special tokens are not supported")
		}
		if err != nil {
			return f, err
		}
		if (s.Type == "ByteLevel" || s.Type == "RobertaProcessing") && valueOr(s.TrimOffsets, true) {
			f.trims = append(f.trims, valueOr(s.PrefixSpace, true))
		}
	}
	return f, nil
}

// slots reads a template, in which texts has the letter of each text.
func (s stage) slots(items []templateItem, texts string) ([]slot, error) {
	var slots []slot
	for _, item := range items {
		switch {
		case item.Sequence != nil && len(item.Sequence.ID) == 1 && strings.Contains(texts, item.Sequence.ID):
			slots = append(slots, slot{text: strings.Index(texts, item.Sequence.ID), kind: item.Sequence.Type})
		case item.SpecialToken != nil:
			special, ok := s.SpecialTokens[item.SpecialToken.ID]
			if !ok {
				return nil, fmt.Errorf("the post-processor gives no id for %q", item.SpecialToken.ID)
			}
			for _, id := range special.IDs {
				slots = append(slots, specialSlot(id, item.SpecialToken.Type))
			}
		default:
			return nil, errors.New("the post-processor's template names neither a text nor a special token")
		}
	}
	return slots, nil
}

// offsets returns the place of a token in text, less its spaces if the post-processor trims them.
func (t *Tokenizer) offsets(tok token, text string, isFirst bool) Span {
	span := tok.Span
	for _, addedSpace := range t.framing.trims {
		spelling, _ := t.vocab.token(int64(tok.id))
		if added := t.added.withID(int64(tok.id)); added != nil {
			if spelling = added.matched; added.Lstrip || added.Rstrip {
				spelling = text[tok.Start:max(tok.Start, tok.End)]
			}
		}
		isSpace := func(r rune) bool { return r == charOfByte[' '] || unicode.IsSpace(r) }
		leading := utf8.RuneCountInString(spelling[:len(spelling)-len(strings.TrimLeftFunc(spelling, isSpace))])
		trailing := utf8.RuneCountInString(spelling[len(strings.TrimRightFunc(spelling, isSpace)):])
		if addedSpace && leading == 1 && (isFirst || span.Start == 0) {
			leading = 0
		}
		for ; leading > 0 && span.Start < span.End; leading-- {
			_, size := utf8.DecodeRuneInString(text[span.Start:span.End])
			span.Start += size
		}
		if trailing > span.End {
			continue
		}
		for ; trailing > 0 && span.Start < span.End; trailing-- {
			_, size := utf8.DecodeLastRuneInString(text[span.Start:span.End])
			span.End -= size
		}
	}
	return span
}
