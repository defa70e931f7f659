package tokenizer

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// A decoder starts one stage of decoding, which hands its results to emit.
type decoder func(emit func(string)) decoding

// A decoding takes tokens one by one. If it holds some back, flush hands them on.
type decoding struct {
	push  func(token string)
	flush func()
}

func newDecoders(description *stage) ([]decoder, error) {
	if description == nil {
		return []decoder{eachToken(spaceBetween)}, nil
	}
	var decoders []decoder
	fused := false // the tokens have become one, which arrives in parts
	for _, s := range description.flatten() {
		d, err := s.decoder()
		switch {
		case err != nil:
			return nil, err
		case s.Type == "Fuse":
		case fused && s.Type == "Strip" && s.Stop == 0:
			decoders = append(decoders, s.stripStart)
		case fused && s.Type == "Replace" && s.Pattern.String != "":
			decoders = append(decoders, replacing(s.Pattern.String, s.Content))
		case fused:
			decoders = append(decoders, joinAll, d)
		default:
			decoders = append(decoders, d)
		}
		fused = fused || s.Type == "Fuse" || s.Type == "ByteLevel"
	}
	return decoders, nil
}

func (s stage) decoder() (decoder, error) {
	switch s.Type {
	case "Fuse":
		return nil, nil
	case "ByteLevel":
		return decodeByteLevel, nil
	case "ByteFallback":
		return decodeByteFallback, nil
	case "BPEDecoder":
		return s.decodeSuffixes, nil
	case "WordPiece":
		return eachToken(s.joinWordPiece), nil
	case "Strip":
		return eachToken(s.stripToken), nil
	case "Metaspace":
		return eachToken(func(token string, isFirst bool) string {
			if isFirst && s.prependScheme() != "never" {
				return strings.ReplaceAll(token, s.Replacement, "")
			}
			return strings.ReplaceAll(token, s.Replacement, " ")
		}), nil
	case "Replace":
		find, err := s.Pattern.compile()
		return eachToken(func(token string, _ bool) string {
			return newPiece(token).replace(find, s.Content).text
		}), err
	}
	return nil, unsupported("decoder", s.Type)
}

func eachToken(rewrite func(token string, isFirst bool) string) decoder {
	return func(emit func(string)) decoding {
		isFirst := true
		return decoding{push: func(token string) {
			emit(rewrite(token, isFirst))
			isFirst = false
		}}
	}
}

func spaceBetween(token string, isFirst bool) string {
	if isFirst {
		return token
	}
	return " " + token
}

// tidying lists the spaces that English does not write, and what replaces each, in order.
var tidying = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"},
	{" n't", "n't"}, {" 'm", "'m"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func (s stage) joinWordPiece(token string, isFirst bool) string {
	if rest, continues := strings.CutPrefix(token, s.Prefix); continues && !isFirst {
		token = rest
	} else {
		token = spaceBetween(token, isFirst)
	}
	if !valueOr(s.Cleanup, true) {
		return token
	}
	for _, rule := range tidying {
		token = strings.ReplaceAll(token, rule[0], rule[1])
	}
	return strings.ReplaceAll(token, " do not", " don't")
}

func (s stage) stripToken(token string, _ bool) string {
	for range min(s.Start, len(token)) {
		token = strings.TrimPrefix(token, s.Content)
	}
	for range min(s.Stop, len(token)) {
		token = strings.TrimSuffix(token, s.Content)
	}
	return token
}

// stripStart is Strip for the start of a text that arrives in parts.
func (s stage) stripStart(emit func(string)) decoding {
	left := s.Start
	return decoding{push: func(part string) {
		for ; left > 0 && part != ""; left-- {
			var found bool
			if part, found = strings.CutPrefix(part, s.Content); !found || s.Content == "" {
				left = 0
			}
		}
		emit(part)
	}}
}

// replacing is Replace for a text that arrives in parts. It holds back what may start a match.
func replacing(old, replacement string) decoder {
	return func(emit func(string)) decoding {
		var held string
		push := func(part string) {
			text := held + part
			for strings.Contains(text, old) {
				before, after, _ := strings.Cut(text, old)
				emit(before + replacement)
				text = after
			}
			certain := max(0, len(text)-len(old))
			for !strings.HasPrefix(old, text[certain:]) {
				certain++
			}
			emit(text[:certain])
			held = text[certain:]
		}
		return decoding{push, func() { emit(held); held = "" }}
	}
}

// joinAll holds back the whole text, for a stage that cannot work on parts.
func joinAll(emit func(string)) decoding {
	var text strings.Builder
	return decoding{func(part string) { text.WriteString(part) }, func() {
		if text.Len() > 0 {
			emit(text.String())
			text.Reset()
		}
	}}
}

// decodeSuffixes turns the mark at the end of each word into a space, except in the last token.
func (s stage) decodeSuffixes(emit func(string)) decoding {
	var last string
	release := func(space, next string) {
		if last != "" {
			emit(strings.ReplaceAll(last, s.Suffix, space))
		}
		last = next
	}
	return decoding{func(token string) { release(" ", token) }, func() { release("", "") }}
}

// decodeByteLevel gives one U+FFFD for each start of a character that is not completed.
func decodeByteLevel(emit func(string)) decoding {
	var held, text []byte
	push := func(token string) {
		rest := appendBytes(held, token)
		for text = text[:0]; utf8.FullRune(rest); {
			r, size := utf8.DecodeRune(rest)
			for r == utf8.RuneError && size < len(rest) && !utf8.FullRune(rest[:size+1]) {
				size++
			}
			text, rest = utf8.AppendRune(text, r), rest[size:]
		}
		held = append(held[:0], rest...)
		emit(string(text))
	}
	return decoding{push, func() {
		if len(held) > 0 {
			emit(string(utf8.RuneError))
			held = nil
		}
	}}
}

// decodeByteFallback joins a run of tokens such as <0xC3>. If the run is not UTF-8, each of its
// bytes becomes U+FFFD, so nothing is certain until it ends.
func decodeByteFallback(emit func(string)) decoding {
	var run []byte
	flush := func() {
		if !utf8.Valid(run) {
			for range run {
				emit(string(utf8.RuneError))
			}
		} else if len(run) > 0 {
			emit(string(run))
		}
		run = run[:0]
	}
	return decoding{func(token string) {
		if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
			if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
				run = append(run, byte(b))
				return
			}
		}
		flush()
		emit(token)
	}, flush}
}
