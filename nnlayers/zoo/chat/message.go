package chat

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
)

// The usual roles.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// A Message is one turn of a chat. Its JSON is that of transformers.
type Message struct {
	Role, Content string
	// Extra has the other fields, such as "tool_calls" and "reasoning_content". A "content" here, such
	// as a list of parts, replaces Content. A field that is nil is left out.
	Extra map[string]json.RawMessage
}

// MarshalJSON writes the role, the content, and then the other fields.
func (m Message) MarshalJSON() ([]byte, error) {
	fields := map[string]json.RawMessage{"role": quoted(m.Role), "content": quoted(m.Content)}
	maps.Copy(fields, m.Extra)
	var object []byte
	for _, key := range append([]string{"role", "content"}, slices.Sorted(maps.Keys(m.Extra))...) {
		value := fields[key]
		if delete(fields, key); value == nil {
			continue
		}
		if !json.Valid(value) {
			return nil, errors.New("the field " + key + " is not valid JSON")
		}
		if object != nil {
			object = append(object, ',')
		}
		object = slices.Concat(object, quoted(key), []byte(":"), value)
	}
	return slices.Concat([]byte("{"), object, []byte("}")), nil
}

func quoted(text string) json.RawMessage {
	data, _ := json.Marshal(text) // a string cannot fail
	return data
}

// UnmarshalJSON reads a message, which needs a role, and loses none of its fields.
func (m *Message) UnmarshalJSON(data []byte) error {
	*m = Message{}
	if err := json.Unmarshal(data, &m.Extra); err != nil {
		return err
	}
	if json.Unmarshal(m.Extra["role"], &m.Role) != nil || m.Role == "" {
		return errors.New(`a message needs a "role", such as "user"`)
	}
	delete(m.Extra, "role")
	content := m.Extra["content"]
	if len(content) == 0 || content[0] != '"' {
		m.Extra["content"] = content
		return nil
	}
	if delete(m.Extra, "content"); len(m.Extra) == 0 {
		m.Extra = nil
	}
	return json.Unmarshal(content, &m.Content)
}

// plainRole matches a role that may be part of a special token, as in Phi-3's <|user|>.
var plainRole = regexp.MustCompile(`^\w+$`)
