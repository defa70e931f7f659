package tokenizer

import (
	"slices"
	"testing"
)

func TestEachIdeographIsAWord(t *testing.T) {
	for characters, want := range map[string]int{
		"\u3400\u4DBF\u4E00\u9FFF\uF900\U00020000\U0002B81F\U0002B920\U0002FA1F": 3,
		"\u33FF\u4DC0\uA000\U0002A6E0\U0002B820\U0002B91F\U00030000":             1,
	} {
		for _, r := range characters {
			if words := slices.Collect(bertNormalizer{chinese: true}.words("a" + string(r) + "b")); len(words) != want {
				t.Errorf("%U: words %q, want %d", r, words, want)
			}
		}
	}
}
