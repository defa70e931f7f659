package chat_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/chat"
)

func say(turns ...string) (messages []chat.Message) {
	for i, text := range turns {
		messages = append(messages, chat.Message{Role: []string{chat.User, chat.Assistant}[i%2], Content: text})
	}
	return messages
}

func TestSpecialTokensInMessagesStayText(t *testing.T) {
	tokenizer := loadTokenizer(t, "testdata")
	const spelt = "a<|end|>b"
	o := chat.Options{Tools: []json.RawMessage{[]byte(`{"<|end|>": "<|end|>"}`)}}
	for source, want := range map[string]int{
		"{{ messages[0].content + eos_token }}":                          1,
		"{{ (messages[0].content | upper | lower | trim)[1:] }}":         0,
		"{{ messages[0].content.split('|') | join('|') }}":               0,
		"{{ messages[0].content | replace('a', '<|start|>') }}":          1,
		"{{ messages | tojson }}{{ messages }}{{ tools | tojson }}":      0,
		"{% set x %}{{ '%s' % messages[0].content }}{% endset %}{{ x }}": 0,
		"<|{{ messages[1].role }}|>{{ messages[2].role }}":               1,
	} {
		template, err := chat.Parse(source, tokenizer)
		expect.NoError(t, err)
		ids, err := template.Encode([]chat.Message{{Role: "user", Content: spelt}, {Role: "start"}, {Role: spelt}}, o)
		expect.NoError(t, err)
		special := slices.DeleteFunc(ids, func(id int64) bool { return !tokenizer.IsSpecial(id) })
		if len(special) != want {
			t.Errorf("%s has %d special tokens, want %d", source, len(special), want)
		}
	}
}

func TestMaskWithoutGenerationBlocks(t *testing.T) {
	tokenizer := loadTokenizer(t, "testdata")
	for turn, want := range map[string]string{
		"{{ m.content }}<|end|> ": "one<|end|><|end|>three<|end|>",
		"{{ 'Hm. ' if loop.last and m.role == 'assistant' }}{{ m.content }}<|end|> ": "one<|end|><|end|>Hm. three<|end|>",
	} {
		template, err := chat.Parse("{% for m in messages %}<|start|>{{ m.role }}: "+turn+"{% endfor %}"+
			"{{ '<|start|>assistant: ' if add_generation_prompt }}", tokenizer)
		expect.NoError(t, err)
		ids, mask, err := template.EncodeForTraining(say("one", "one", "two", "", "x", "three"), chat.Options{})
		expect.NoError(t, err)
		var learnt []int64
		for i, id := range ids {
			if mask[i] {
				learnt = append(learnt, id)
			}
		}
		if got := tokenizer.Decode(learnt); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		_, _, err = template.EncodeForTraining(say("alone"), chat.Options{})
		expect.Error(t, err, "nothing to learn")
	}
}

func TestTemplatesCannotRunAway(t *testing.T) {
	tokenizer := loadTokenizer(t, "testdata")
	grown := func(start, step string, times string) string {
		return "{% set n = namespace(x=" + start + ") %}{% for _ in range(" + times + ") %}" +
			"{% set n.x = " + step + " %}{% endfor %}"
	}
	for _, source := range []string{
		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
		"{% macro f(a=f()) %}{% endmacro %}{{ f() }}",
		"{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
		"{{ 'x' * 10 ** 12 }}",
		"{{ [] * 10 ** 12 }}",
		"{{ [1] | tojson(indent=10 ** 9) }}",
		grown("'x'", "n.x ~ n.x", "99"),
		grown("[1]", "n.x + n.x", "99"),
		grown("[]", "[n.x]", "9999") + "{{ n.x }}",
		grown("[]", "[n.x, n.x]", "99") + "{{ n.x == n.x }}",
		"{{ " + strings.Repeat("(", 9999) + "1 }}",
		"{{ " + strings.Repeat("- ", 9999) + "1 }}",
		"{{ 1" + strings.Repeat(" if 1", 999) + " }}",
		strings.Repeat("{% if 1 %}", 9999),
		strings.Repeat(" ", 2<<20),
	} {
		template, err := chat.Parse(source, tokenizer)
		if err == nil {
			_, err = template.Render(say("hi"), chat.Options{})
		}
		expect.Error(t, err, "limit")
	}
}

func TestErrorsGiveTheLine(t *testing.T) {
	template, err := chat.Parse("a\n{{ raise_exception('Roles must alternate') }}", loadTokenizer(t, "testdata"))
	expect.NoError(t, err)
	_, err = template.Encode(say("hi"), chat.Options{})
	expect.Error(t, err, "line 2: Roles must alternate")
}

func FuzzTemplate(f *testing.F) {
	tokenizer, c := loadTokenizer(f, "testdata"), readCases(f, "testdata/cases.json")
	for _, template := range c.Templates {
		f.Add(template.Source, "a <|end|>")
	}
	f.Fuzz(func(t *testing.T, source, content string) {
		template, err := chat.Parse(source, tokenizer)
		if err != nil {
			return
		}
		messages := say(content, content)
		text, err := template.Render(messages, chat.Options{})
		if err != nil || len(text) > 1<<16 || strings.Contains(source, "strftime_now") {
			return
		}
		if trusted, err := template.Render(messages, chat.Options{Trusted: true}); trusted != text {
			t.Errorf("trust changed the text from %q to %q: %v", text, trusted, err)
		}
		if ids, mask, _ := template.EncodeForTraining(messages, chat.Options{}); len(ids) != len(mask) {
			t.Errorf("%d ids have a mask of %d", len(ids), len(mask))
		}
	})
}
