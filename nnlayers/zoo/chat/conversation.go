package chat

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// A Conversation is a chat with a model. It keeps the model's cache, so a turn reads only what is
// new. Its fields may be changed between replies. It is for one goroutine, but many conversations
// may share a model.
type Conversation struct {
	// Messages are the chat so far. Put a System message here before the first reply.
	Messages []Message
	// Options go to the template. A Conversation sets AddGenerationPrompt itself.
	Options  Options
	Settings generation.Settings

	template *Template
	session  *generation.Session
	context  int
	cut      bool
}

// NewConversation starts a chat with the model's own template and generation settings.
func NewConversation(model generation.Decoder, t Tokenizer) (*Conversation, error) {
	template, err := Load(t)
	if err != nil {
		return nil, err
	}
	settings, err := generation.SettingsOf(model)
	if err != nil {
		return nil, fmt.Errorf("%w; choose the settings with Template.Conversation", err)
	}
	return template.Conversation(model, settings), nil
}

// Conversation starts a chat with these settings. If they have no end token, it is the tokenizer's.
func (t *Template) Conversation(model generation.Decoder, s generation.Settings) *Conversation {
	if end, ok := t.tokenizer.Special(tokenizer.EOS); ok && len(s.Ends) == 0 {
		s.Ends = []int64{end}
	}
	return &Conversation{
		Settings: s, template: t, session: generation.NewSession(model), context: model.Context(),
	}
}

// Say is [Conversation.Send] for a user's message.
func (c *Conversation) Say(ctx context.Context, text string) iter.Seq2[string, error] {
	return c.Send(ctx, Message{Role: User, Content: text})
}

// Send yields the reply to the messages, in whole characters, as the model writes it. Both then
// join Messages; if you leave the loop early, the reply is what was yielded. After an error, a
// cancelled context included, Messages are as they were.
func (c *Conversation) Send(ctx context.Context, messages ...Message) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		all := slices.Concat(c.Messages, messages)
		var reply strings.Builder
		for piece, err := range c.reply(ctx, all) {
			if err != nil {
				yield("", err)
				return
			}
			if reply.WriteString(piece.Text); !yield(piece.Text, nil) {
				break
			}
		}
		if c.Options.ContinueFinalMessage {
			all[len(all)-1].Content += reply.String()
		} else {
			all = append(all, Message{Role: Assistant, Content: reply.String()})
		}
		c.Messages = all
	}
}

// Cut reports whether the last reply ran into Settings.MaxNew or the end of the model's context.
func (c *Conversation) Cut() bool { return c.cut }

func (c *Conversation) reply(
	ctx context.Context, messages []Message,
) iter.Seq2[generation.Piece, error] {
	options, settings := c.Options, c.Settings
	options.AddGenerationPrompt, c.cut = !options.ContinueFinalMessage, false
	prompt, err := c.template.Encode(messages, options)
	room := c.context - len(prompt)
	if err == nil && room < 1 {
		err = fmt.Errorf("the chat has %d tokens, and the model's context holds %d; "+
			"drop its oldest messages", len(prompt), c.context)
	}
	if err != nil {
		return func(yield func(generation.Piece, error) bool) { yield(generation.Piece{}, err) }
	}
	if settings.MaxNew == 0 && settings.MaxLength > len(prompt) {
		settings.MaxNew = settings.MaxLength - len(prompt)
	}
	if settings.MaxNew == 0 || settings.MaxNew > room {
		settings.MaxNew = room
	}
	speller := func(int) generation.Speller {
		o := tokenizer.StreamOptions{SkipSpecial: true}
		if options.ContinueFinalMessage {
			o.After = prompt
		}
		return c.template.tokenizer.NewStream(o)
	}
	return generation.Text(settings, speller, func(s generation.Settings) iter.Seq2[generation.Token, error] {
		return func(yield func(generation.Token, error) bool) {
			written := 0
			for token, err := range c.session.Continue(ctx, prompt, s) {
				written++
				c.cut = err == nil && written == s.MaxNew && !slices.Contains(s.Ends, token.ID)
				if !yield(token, err) {
					return
				}
			}
		}
	})
}
