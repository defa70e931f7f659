package finetune

import (
	"errors"
	"fmt"
	"time"

	"github.com/strut/strut/nnlayers/zoo/chat"
	"github.com/strut/strut/tensor/data/tables"
)

// chatSequence lays out a chat as the model will see it, and counts the assistant's tokens.
func chatSequence(template *chat.Template, turns []tables.Message, now time.Time) (sequence, error) {
	messages := make([]chat.Message, len(turns))
	for i, turn := range turns {
		messages[i] = chat.Message{Role: turn.Role, Content: turn.Content}
	}
	s := sequence{content: textDigest(fmt.Sprint(turns))}
	var err error
	s.ids, s.counted, err = template.EncodeForTraining(messages, chat.Options{Now: now})
	if err == nil && len(s.targets()) == 0 {
		err = errors.New("the chat has no answer of the assistant to learn")
	}
	return s, err
}
