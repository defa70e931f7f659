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

// Bytewise fuzzing seldom brings odd operands together, so this tries them all.
func TestNoOperandsPanic(t *testing.T) {
	tokenizer := loadTokenizer(t, "testdata")
	values := strings.Fields(`nope none true 0 (-1) 1.5 1e999 '' 'é%{' [] [1] (1,) {} {'a':1} range namespace()`)
	forms := strings.Fields(`A+B A*B==A A//B A**B A%B A<B A[B] A[B:B:B] {A:B}|tojson A|tojson(B,B,B,B) A|join(B)
		A|sort(B,B,B) A|map(B)|list A|selectattr(B,B)|list A|indent(B) A|round(B) A|sum(B,A) A|dictsort(B,B)
		A.rsplit(B) A.replace(B,B,B) A.format(B) A.get(B) A.startswith(B) range(A,B) dict(A,B) A(B) A|int(B)`)
	for _, form := range forms {
		for _, a := range values {
			for _, b := range values {
				source := "{{ " + strings.NewReplacer("A", "("+a+")", "B", b).Replace(form) + " }}"
				template, err := chat.Parse(source, tokenizer)
				expect.NoError(t, err)
				if _, err := template.Render(say("hi"), chat.Options{}); err != nil {
					expect.Error(t, err, "line 1")
				}
			}
		}
	}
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

func TestMaskStopsBeforeTheNextMessage(t *testing.T) {
	source := "{% for m in messages %}{{ m.content }};{% endfor %}{{ eos_token if not add_generation_prompt }}"
	template, err := chat.Parse(source, loadTokenizer(t, "testdata"))
	expect.NoError(t, err)
	_, mask, err := template.EncodeForTraining(say("q", "a", "q"), chat.Options{})
	expect.NoError(t, err)
	if want := []bool{false, false, true, false, false, false, false}; !slices.Equal(mask, want) {
		t.Errorf("got %v, want %v", mask, want)
	}
}
