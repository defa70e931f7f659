package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/chat"
)

const longestMessage = 16 << 20

// converse answers the prompt, or else each line of the input. At a terminal, Ctrl-C during a reply
// drops that turn, and between replies it ends the process.
func (cmd *generateCommand) converse(c console, conversation *chat.Conversation) error {
	if cmd.System != "" {
		conversation.Messages = []chat.Message{{Role: chat.System, Content: cmd.System}}
	}
	if cmd.Prompt != "" {
		return answer(c, conversation, cmd.Prompt)
	}
	lines := bufio.NewScanner(c.in)
	lines.Buffer(nil, longestMessage)
	for {
		if c.inIsTerminal {
			fmt.Fprint(c.err, "> ")
		}
		if !lines.Scan() {
			break
		}
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		err := answer(c, conversation, lines.Text())
		if err != nil && (!c.inIsTerminal || !errors.Is(err, errInterrupted)) {
			return err
		}
	}
	if c.inIsTerminal {
		fmt.Fprintln(c.err)
	}
	return lines.Err()
}

func answer(c console, conversation *chat.Conversation, message string) error {
	return interruptible(func(ctx context.Context) error {
		err := stream(c.out, "", conversation.Say(ctx, message))
		if err == nil && conversation.Cut() {
			fmt.Fprintln(c.err, "strut: the reply was cut short by --tokens or the model's context")
		}
		return err
	})
}
