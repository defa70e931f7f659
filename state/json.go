package state

import "github.com/strut/strut/state/internal/jsonfile"

// DecodeJSON is json.Unmarshal for the text of a file that goes with the weights, such as a
// configuration. It skips a byte-order mark, and the error for bad syntax or a wrong type begins
// with the line. The caller adds the file's name.
func DecodeJSON(text []byte, into any) error { return jsonfile.Decode(text, into) }
