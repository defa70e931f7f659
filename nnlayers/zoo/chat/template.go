package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/strut/strut/nnlayers/zoo/chat/internal/jinja"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// A Tokenizer is a *pretrained.Tokenizer or a *tokenizer.Tokenizer.
type Tokenizer interface {
	ChatTemplates() map[string]string
	SpecialTokens() map[tokenizer.Role]string
	Special(role tokenizer.Role) (id int64, ok bool)
	IsSpecial(id int64) bool
	TokenizeChat(text string, untrusted []tokenizer.Span) tokenizer.Encoding
	NewStream(o tokenizer.StreamOptions) *tokenizer.Stream
}

// ErrNoTemplate is the error of [Load] for a model that was not made for chats.
var ErrNoTemplate = errors.New("the model has no chat template; use its instruct or chat version")

// A Template lays out a chat for one model. It is safe for concurrent use.
type Template struct {
	tokenizer        Tokenizer
	usual, withTools *jinja.Template
}

// Options are what a template gets besides the messages.
type Options struct {
	// AddGenerationPrompt ends the text with the start of the assistant's turn.
	AddGenerationPrompt bool
	// ContinueFinalMessage ends it right after the last message's Content instead.
	ContinueFinalMessage bool
	// Tools are JSON schemas of functions, and Documents objects with a title and a text.
	Tools, Documents []json.RawMessage
	// Variables are the template's own, such as "enable_thinking". Their values are whatever
	// encoding/json takes, and are trusted. Use a struct or a json.RawMessage to order an object's keys.
	Variables map[string]any
	// Trusted gives their own ids to the special tokens that are spelt out in messages, tools and
	// documents, as transformers does.
	Trusted bool
	// Now is the time for templates that tell the date. Zero stands for the present.
	Now time.Time
}

// Load returns the template that came with the tokenizer. If one is named tool_use, that serves the
// chats with tools.
func Load(t Tokenizer) (*Template, error) {
	sources := t.ChatTemplates()
	source, ok := sources["default"]
	if len(sources) == 0 {
		return nil, ErrNoTemplate
	} else if !ok {
		return nil, fmt.Errorf("none of the chat templates %q is the default; give one to chat.Parse",
			slices.Sorted(maps.Keys(sources)))
	}
	template, err := Parse(source, t)
	if source, ok := sources["tool_use"]; ok && err == nil {
		if template.withTools, err = jinja.Parse(source); err != nil {
			return nil, fmt.Errorf("the chat template tool_use: %w", err)
		}
	}
	return template, err
}

// Parse returns the template with that Jinja source, for the tokenizer's model.
func Parse(source string, t Tokenizer) (*Template, error) {
	parsed, err := jinja.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("the chat template: %w", err)
	}
	return &Template{tokenizer: t, usual: parsed, withTools: parsed}, nil
}

// Render returns the text of a chat. For a model's input use [Template.Encode], which knows what
// parts of the text came from the messages.
func (t *Template) Render(messages []Message, o Options) (string, error) {
	text, err := t.render(messages, o, nobody)
	return text.String(), err
}

// Encode returns the ids of a chat.
func (t *Template) Encode(messages []Message, o Options) ([]int64, error) {
	text, err := t.render(messages, o, nobody)
	if err != nil {
		return nil, err
	}
	return t.tokenize(text).IDs, nil
}

func (t *Template) tokenize(text jinja.Text) tokenizer.Encoding {
	return t.tokenizer.TokenizeChat(text.String(), spans(text, jinja.Untrusted))
}

func spans(text jinja.Text, mark jinja.Mark) (spans []tokenizer.Span) {
	for _, s := range text.Spans(mark) {
		spans = append(spans, tokenizer.Span{Start: s[0], End: s[1]})
	}
	return spans
}

func (t *Template) chosen(o Options) *jinja.Template {
	if o.Tools != nil {
		return t.withTools
	}
	return t.usual
}

const nobody = -1

// render marks the message with the index traced as generated, to show where it ends up.
func (t *Template) render(messages []Message, o Options, traced int) (jinja.Text, error) {
	if len(messages) == 0 {
		return jinja.Text{}, errors.New("a chat needs at least one message")
	}
	if o.ContinueFinalMessage {
		return t.renderOpen(messages, o)
	}
	variables, err := t.variables(messages, o, traced)
	if err != nil {
		return jinja.Text{}, err
	}
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	text, err := t.chosen(o).Render(variables, o.Now)
	if err != nil {
		return text, fmt.Errorf("the chat template: %w", err)
	}
	return text, nil
}

// renderOpen finds the end of the last message by a word that it adds to it.
func (t *Template) renderOpen(messages []Message, o Options) (jinja.Text, error) {
	if o.AddGenerationPrompt {
		return jinja.Text{}, errors.New("AddGenerationPrompt and ContinueFinalMessage exclude each other")
	}
	const word = "END_OF_THE_OPEN_MESSAGE"
	messages, o.ContinueFinalMessage = slices.Clone(messages), false
	messages[len(messages)-1].Content += word + " "
	text, err := t.render(messages, o, nobody)
	if err != nil {
		return text, err
	}
	end := strings.LastIndex(text.String(), word)
	if end < 0 {
		return jinja.Text{}, errors.New("the last message cannot be continued: " +
			"the chat template leaves out its Content")
	}
	if !strings.HasPrefix(text.String()[end:], word+" ") { // the template trims messages
		end = trimmedEnd(text.String()[:end])
	}
	return text.Slice(0, end), nil
}

func (t *Template) variables(
	messages []Message, o Options, traced int,
) (map[string]jinja.Value, error) {
	outside := jinja.Untrusted
	if o.Trusted {
		outside = 0
	}
	values := make([]jinja.Value, len(messages))
	for i, m := range messages {
		mark, unmarked := outside, []string(nil)
		if i == traced {
			mark |= jinja.Generated
		}
		if plainRole.MatchString(m.Role) {
			unmarked = []string{"role"}
		}
		var err error
		if values[i], err = convert(m, mark, unmarked...); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	variables := map[string]jinja.Value{
		"messages": jinja.List(values...), "add_generation_prompt": jinja.Bool(o.AddGenerationPrompt),
	}
	for role, token := range t.tokenizer.SpecialTokens() {
		variables[string(role)] = jinja.Plain(token)
	}
	var failures []error
	add := func(name string, value any, mark jinja.Mark) {
		var err error
		if variables[name], err = convert(value, mark); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	add("tools", o.Tools, outside)
	add("documents", o.Documents, outside)
	for name, value := range o.Variables {
		add(name, value, 0)
	}
	return variables, errors.Join(failures...)
}

func convert(value any, mark jinja.Mark, unmarked ...string) (jinja.Value, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jinja.FromJSON(data, mark, unmarked...)
}
