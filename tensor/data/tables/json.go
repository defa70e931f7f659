package tables

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// readJSON reads one object after another. They may span lines, or stand in one list.
func (t *Table) readJSON(text string) error {
	text = strings.ReplaceAll(text, "\n\ufeff", "\n") // left where files were joined
	decoder, columns := json.NewDecoder(strings.NewReader(text)), map[string]int{}
	t.nested = map[int]int{}
	line, counted := 1, 0
	advance := func() { // to the line on which the next value starts
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], ", \t\n"))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
	}
	inList := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inList {
		if _, err := decoder.Token(); err != nil {
			return t.errorAt(line, "the row is not valid JSON: %w", err)
		}
	}
	for decoder.More() {
		advance()
		var object json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			return t.errorAt(line, "the row is not valid JSON: %w", err)
		}
		if err := t.addObject(string(object), line, columns); err != nil {
			return err
		}
	}
	if inList {
		if _, err := decoder.Token(); err != nil {
			return t.errorAt(line, "the list of rows is not closed")
		}
	}
	advance()
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return t.errorAt(line, "text follows the last row")
	}
	t.padRows()
	return nil
}

// addObject walks the keys itself, since a map would lose their order and hide a repeated one.
func (t *Table) addObject(object string, line int, columns map[string]int) error {
	decoder := json.NewDecoder(strings.NewReader(object))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return t.errorAt(line, `the row is not a JSON object such as {"text": "..."}`)
	}
	row, seen := Row{line, make([]string, len(t.Columns))}, map[int]bool{}
	for decoder.More() {
		key, err := decoder.Token()
		var value json.RawMessage
		if err := errors.Join(err, decoder.Decode(&value)); err != nil {
			return t.errorAt(line, "%w", err)
		}
		name := trim(key.(string))
		column, known := columns[name]
		if !known {
			column, columns[name] = len(t.Columns), len(t.Columns)
			t.Columns, row.Cells = append(t.Columns, name), append(row.Cells, "")
		}
		if err := t.checkSize(line, len(t.Rows)+1, len(t.Columns)); err != nil {
			return err
		}
		if seen[column] {
			return t.errorAt(line, "the row has the key %q twice", name)
		}
		seen[column] = true
		if json.Unmarshal(value, &row.Cells[column]) != nil { // neither a string nor null
			row.Cells[column] = string(value)
		}
		if (value[0] == '[' || value[0] == '{') && t.nested[column] == 0 {
			t.nested[column] = line
		}
	}
	if len(seen) == 0 {
		return t.errorAt(line, "the row is an empty object")
	}
	t.Rows = append(t.Rows, row)
	return nil
}
