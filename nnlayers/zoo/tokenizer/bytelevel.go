package tokenizer

import "unicode/utf8"

// Byte-level vocabularies spell each byte as a visible character: itself if Latin-1 shows it, and
// otherwise the next free one from U+0100 on. So a space is Ġ.
var charOfByte, byteOfChar = func() (chars [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	free := rune(0x100)
	for b := range rune(256) {
		if chars[b] = b; b <= ' ' || b >= 0x7F && b <= 0xA0 || b == 0xAD {
			chars[b] = free
			free++
		}
		bytes[chars[b]] = byte(b)
	}
	return chars, bytes
}()

// appendByteTokens runs a model on the bytes of word, and gives the tokens their places in word.
func appendByteTokens(tokens []token, m model, word string) []token {
	spelt := make([]byte, 0, 2*len(word))
	for i := range len(word) {
		spelt = utf8.AppendRune(spelt, charOfByte[word[i]])
	}
	first := len(tokens)
	tokens = m.appendTokens(tokens, string(spelt))
	byteAt := make([]int, 0, len(spelt))
	for i := range len(word) {
		for range utf8.RuneLen(charOfByte[word[i]]) {
			byteAt = append(byteAt, i)
		}
	}
	for i := first; i < len(tokens); i++ {
		tokens[i].Span = Span{byteAt[tokens[i].Start], byteAt[tokens[i].End-1] + 1}
	}
	return tokens
}

// appendBytes appends the bytes that a token spells, or its own if it has other characters.
func appendBytes(out []byte, token string) []byte {
	start := len(out)
	for _, r := range token {
		b, ok := byteOfChar[r]
		if !ok {
			return append(out[:start], token...)
		}
		out = append(out, b)
	}
	return out
}
