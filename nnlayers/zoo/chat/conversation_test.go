package chat_test

import (
	"context"
	"iter"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/chat"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/tensor"
)

// scripted fills its cache as a model does, but predicts the tokens of its script.
type scripted struct {
	*gpt2.Model
	script []int64
	read   int
}

func (s *scripted) Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	s.read += ids.Size(1)
	s.Model.Step(ids, cache)
	next := s.script[:1]
	s.script = s.script[1:]
	return tensor.FromSlice(next).OneHot(258).To(tensor.Float32)
}

func converse(t *testing.T, script string) (*chat.Conversation, *scripted) {
	tokenizer := loadTokenizer(t, "testdata")
	inner := gpt2.New(gpt2.Config{Vocab: 258, Context: 80, Width: 4, Layers: 1, Heads: 1})
	module.Eval(inner)
	model := &scripted{Model: inner, script: tokenizer.Encode(script)}
	conversation, err := chat.NewConversation(model, tokenizer)
	expect.NoError(t, err)
	return conversation, module.Register(model)
}

func whole(pieces iter.Seq2[string, error]) (text string, err error) {
	for piece, err := range pieces {
		if err != nil {
			return text, err
		}
		text += piece
	}
	return text, nil
}

func TestConversationReadsEachTokenOnce(t *testing.T) {
	c, model := converse(t, "héllo<|end|>bye<|end|>")
	for _, want := range []string{"héllo", "bye"} {
		if got, err := whole(c.Say(t.Context(), "hi")); got != want || err != nil || c.Cut() {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	template, err := chat.Load(loadTokenizer(t, "testdata"))
	expect.NoError(t, err)
	all, err := template.Encode(c.Messages, chat.Options{})
	expect.NoError(t, err)
	if unread := len(all) - model.read; len(c.Messages) != 4 || unread != 2 { // <|end|> and a newline
		t.Errorf("the model read %d of %d tokens of %v", model.read, len(all), c.Messages)
	}
}

func TestConversationAfterAnUnfinishedReply(t *testing.T) {
	c, _ := converse(t, "abcdef")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := whole(c.Say(cancelled, "lost"))
	expect.ErrorIs(t, err, context.Canceled)
	for range c.Say(t.Context(), "hi") {
		break
	}
	c.Settings.MaxNew = 2
	_, err = whole(c.Say(t.Context(), "on"))
	expect.NoError(t, err)
	if m := c.Messages; len(m) != 4 || m[1].Content != "a" || m[3].Content != "bc" || !c.Cut() {
		t.Errorf("the messages are %v, and Cut is %v", m, c.Cut())
	}
	_, err = whole(c.Say(t.Context(), "more than the context has room for"))
	expect.Error(t, err, "context holds 80")
}
