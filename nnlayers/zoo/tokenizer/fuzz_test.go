package tokenizer_test

import (
	"testing"
	"unicode/utf8"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// checkSound fails unless the offsets lie in the text and the decoded text is UTF-8.
func checkSound(t *testing.T, tok *tokenizer.Tokenizer, text string) {
	for _, untrusted := range []bool{false, true} {
		e := expect.Must(tok.Tokenize(tokenizer.Text(text), tokenizer.Options{Untrusted: untrusted}))
		for _, s := range e.Offsets {
			if s.Start < 0 || s.Start > s.End || s.End > len(text) {
				t.Fatalf("%+q has the offsets %v", text, s)
			}
		}
		if decoded := tok.Decode(e.IDs); !utf8.ValidString(decoded) {
			t.Fatalf("%+q decodes as %+q", text, decoded)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, family := range families() {
		if file, ok := family.Files["tokenizer.json"]; ok {
			f.Add(file, family.Files["tokenizer_config.json"], " The ﬁ e\u0301 <s>\x01 cat 12\xff")
		}
	}
	f.Fuzz(func(t *testing.T, file, config, text string) {
		if tok, err := loadFiles(map[string]string{"tokenizer.json": file, "tokenizer_config.json": config}); err == nil {
			checkSound(t, tok, text)
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	var all []*tokenizer.Tokenizer
	for name := range families() {
		all = append(all, load(name))
	}
	for _, c := range families()["llama3"].Cases[:10] {
		f.Add(c.Texts[0] + "\xe2\x82")
	}
	lossless := load("llama3")
	f.Fuzz(func(t *testing.T, text string) {
		for _, tok := range all {
			checkSound(t, tok, text)
		}
		ids := lossless.EncodeChat(text, []tokenizer.Span{{0, len(text)}})
		checkEqual(t, lossless.Decode(ids), string([]rune(text)))
	})
}
