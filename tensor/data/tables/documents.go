package tables

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Message is one turn of a chat.
type Message struct{ Role, Content string }

// A Document is one row for a language model. It has Messages, or Prompt and Completion, or
// Text. Spaces are kept as they are in the file.
type Document struct {
	Line               int
	Messages           []Message
	Prompt, Completion string
	Text               string
}

// Documents takes plain text from the column textColumn. If that is empty, each row gives its
// messages, or else its prompt and completion, or else its text. A prompt and a completion
// that are lists of messages make one chat. The error may be a [*ColumnError].
func (t *Table) Documents(textColumn string) ([]Document, error) {
	column := func(names ...string) int {
		if found := t.matching(nil, t.called(names...)); len(found) > 0 {
			return found[0]
		}
		return -1
	}
	messages, prompt, completion := column("messages"), column("prompt"), column("completion")
	if textColumn != "" || messages < 0 && (prompt < 0 || completion < 0) {
		return t.plainDocuments(textColumn)
	}
	text := column(textNames...)
	documents := make([]Document, len(t.Rows))
	for i, row := range t.Rows {
		cell := func(column int) string {
			if column < 0 || trim(row.Cells[column]) == "" {
				return ""
			}
			return row.Cells[column]
		}
		d := Document{Line: row.Line}
		var err error
		switch paired := cell(prompt) != "" && cell(completion) != ""; {
		case cell(messages) != "":
			d.Messages, err = parseChat(cell(messages))
		case paired && (t.nested[prompt] != 0 || t.nested[completion] != 0):
			d.Messages, err = parseChat(cell(prompt), cell(completion))
		case paired:
			d.Prompt, d.Completion = cell(prompt), cell(completion)
		case cell(text) != "" && t.nested[text] == 0:
			d.Text = cell(text)
		default:
			err = errors.New("the row needs messages, or a prompt and a completion, or text")
		}
		if err != nil {
			return nil, t.errorAt(row.Line, "%w", err)
		}
		documents[i] = d
	}
	return documents, nil
}

func (t *Table) plainDocuments(name string) ([]Document, error) {
	column, err := t.find("text", name, nil, t.called(textNames...), t.isProse)
	if err != nil {
		return nil, err
	}
	if name == "" && t.headerLine != 0 && strings.Count(t.Columns[column], " ") >= 3 {
		return nil, t.errorAt(t.headerLine, "this row looks like an example, not a header; "+
			"add a first line that calls the column text or, if this is a header, name the column to use")
	}
	if err := t.require(column); err != nil {
		return nil, err
	}
	documents := make([]Document, len(t.Rows))
	for i, row := range t.Rows {
		documents[i] = Document{Line: row.Line, Text: row.Cells[column]}
	}
	return documents, nil
}

var roles = []string{"system", "developer", "user", "assistant", "tool"}

// parseChat joins JSON lists of messages.
func parseChat(lists ...string) (chat []Message, err error) {
	for _, list := range lists {
		var turns []struct {
			Role      string
			Content   *string
			ToolCalls []json.RawMessage `json:"tool_calls"`
		}
		if json.Unmarshal([]byte(list), &turns) != nil || len(turns) == 0 {
			return nil, errors.New(`a chat is a list such as [{"role": "user", "content": "text"}]`)
		}
		for _, turn := range turns {
			role, number := strings.ToLower(trim(turn.Role)), len(chat)+1
			switch {
			case !slices.Contains(roles, role): // templates drop a turn whose role they do not know
				return nil, fmt.Errorf("message %d has the role %q, not one of %q", number, role, roles)
			case len(turn.ToolCalls) > 0:
				return nil, fmt.Errorf("message %d has tool_calls; write them in its content", number)
			case turn.Content == nil:
				return nil, fmt.Errorf("message %d has no content", number)
			}
			chat = append(chat, Message{role, *turn.Content})
		}
	}
	return chat, nil
}
