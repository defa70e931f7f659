package blocks

import "encoding/json"

// OneOrMore is a list that JSON gives as its only element if it has one, as with eos_token_id.
type OneOrMore[T any] []T

// UnmarshalJSON reads a list, an element or null.
func (l *OneOrMore[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(l))
	}
	*l = make([]T, 1)
	return json.Unmarshal(data, &(*l)[0])
}

// MarshalJSON writes a list of one as its element.
func (l OneOrMore[T]) MarshalJSON() ([]byte, error) {
	if len(l) == 1 {
		return json.Marshal(l[0])
	}
	return json.Marshal([]T(l))
}
