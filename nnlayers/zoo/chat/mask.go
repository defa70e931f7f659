package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/strut/strut/nnlayers/zoo/chat/internal/jinja"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// EncodeForTraining is [Template.Encode] with a mask that is true at the assistant's tokens.
//
// If the template has generation blocks, they give the mask, as in transformers. Otherwise it covers
// what the model would have written in each of its turns, up to and including the token that ends
// the turn. A chat with no such token is an error.
func (t *Template) EncodeForTraining(
	messages []Message, o Options,
) (ids []int64, mask []bool, err error) {
	if o.AddGenerationPrompt || o.ContinueFinalMessage {
		return nil, nil, errors.New("a chat for training cannot end in an open turn")
	}
	if o.Now.IsZero() {
		o.Now = time.Now() // the same for every rendering
	}
	text, err := t.render(messages, o, nobody)
	if err != nil {
		return nil, nil, err
	}
	tokens, turns := t.tokenize(text), spans(text, jinja.Generated)
	for i, m := range messages {
		if m.Role == Assistant && !t.chosen(o).MarksGeneration {
			turn, err := t.findTurn(messages, i, o, tokens)
			if err != nil {
				return nil, nil, err
			}
			turns = append(turns, turn)
		}
	}
	mask = make([]bool, len(tokens.IDs))
	for _, turn := range turns {
		for i, token := range tokens.Offsets {
			isInside := turn.Start <= token.Start && token.Start < turn.End
			mask[i] = mask[i] || isInside || token.Start < turn.Start && turn.Start < token.End
		}
	}
	if !slices.Contains(mask, true) {
		return nil, nil, errors.New(`the chat has nothing to learn from: it needs an "assistant" message`)
	}
	return tokens.IDs, mask, nil
}

// findTurn returns the part of the chat's text that the model writes for message i.
//
// Most templates only ever append, so the turn lies between the prompt for it and the end of the
// chat so far. Some lay out the last turn in a way of its own. For those the turn is the message's
// own text, and runs on through a special token, if one comes before the next message.
func (t *Template) findTurn(
	messages []Message, i int, o Options, tokens tokenizer.Encoding,
) (tokenizer.Span, error) {
	whole, err := t.render(messages, o, i)
	if err != nil {
		return tokenizer.Span{}, err
	}
	turn := tokenizer.Span{Start: -1, End: -1}
	if own := spans(whole, jinja.Generated); len(own) > 0 {
		turn = tokenizer.Span{Start: own[0].Start, End: own[len(own)-1].End}
	}
	// startOf reports whether the whole text begins with the text of a shorter chat.
	startOf := func(count int, o Options) (string, bool) {
		part, err := t.render(messages[:count], o, nobody)
		return part.String(), err == nil && strings.HasPrefix(whole.String(), part.String())
	}
	prompting := o
	prompting.AddGenerationPrompt = true
	if prompt, ok := startOf(i, prompting); ok {
		turn.Start = len(prompt)
	}
	if turn.Start < 0 {
		return turn, fmt.Errorf("cannot tell where the chat template puts message %d; "+
			"give chat.Parse one with {%% generation %%} blocks", i)
	}
	if soFar, ok := startOf(i+1, o); ok {
		turn.End = trimmedEnd(soFar)
		return turn, nil
	}
	turn.End = max(turn.End, turn.Start)
	later, err := t.render(messages, o, i+1)
	if err != nil {
		return turn, err
	}
	next := spans(later, jinja.Generated)
	for at, token := range tokens.Offsets {
		if len(next) > 0 && token.End > next[0].Start {
			break
		}
		if token.Start >= turn.End && t.tokenizer.IsSpecial(tokens.IDs[at]) {
			turn.End = token.End
			break
		}
	}
	return turn, nil
}

// trimmedEnd returns the length of text without the space at its end.
func trimmedEnd(text string) int { return len(strings.TrimRightFunc(text, unicode.IsSpace)) }
