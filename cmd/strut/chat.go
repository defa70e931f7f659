package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/strut/strut/nnlayers/zoo/chat"
)

// converse answers the prompt, or else each line of the input. At a terminal, Ctrl-C during a reply
// drops that turn, and between replies it ends the process.
func (cmd *generateCommand) converse(c console, conversation *chat.Conversation) error {
	if cmd.System != "" {
		conversation.Messages = []chat.Message{{Role: chat.System, Content: cmd.System}}
	}
	if cmd.Prompt != "" {
		return answer(c, conversation, cmd.Prompt)
	}
	ask := func() {
		if c.inIsTerminal {
			fmt.Fprint(c.err, "> ")
		}
	}
	ask()
	err := readLines(c.in, func(lines []string) error {
		for _, line := range lines {
			if strings.TrimSpace(line) == "" {
				continue
			}
			err := answer(c, conversation, line)
			if err != nil && (!c.inIsTerminal || !errors.Is(err, errInterrupted)) {
				return err
			}
		}
		ask()
		return nil
	})
	if c.inIsTerminal {
		fmt.Fprintln(c.err)
	}
	return err
}

func answer(c console, conversation *chat.Conversation, message string) error {
	if !utf8.ValidString(message) {
		return errors.New("the message is not UTF-8")
	}
	return interruptible(func(ctx context.Context) error {
		err := stream(c.out, "", conversation.Say(ctx, message))
		if err == nil && conversation.Cut() {
			fmt.Fprintln(c.err, "strut: the reply was cut short by --tokens or the model's context")
		}
		return err
	})
}
