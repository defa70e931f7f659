package tables

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// sampleRows is how many rows decide the delimiter and the header.
const sampleRows = 100

// A layout is one way to read a file.
type layout struct {
	delimiter byte
	header    Row
	named     bool    // the header has well-known names
	fit       float64 // the share of rows that are as wide as the header
}

var sepLine = regexp.MustCompile(`^"?(?i:sep)=([\t -~])"?[,;\t]*\n`)

func (t *Table) readDelimited(text, extension string) error {
	s, delimiters := splitter{rest: text, line: 1}, ",;\t|"
	if extension == ".tsv" || extension == ".tab" {
		delimiters = "\t,;|"
	}
	if match := sepLine.FindStringSubmatch(text); match != nil {
		s, delimiters = splitter{rest: text[len(match[0]):], line: 2}, match[1]
	}
	l, err := t.chooseLayout(s, delimiters)
	if err != nil {
		return err
	}
	s.delimiter, t.headerLine = l.delimiter, l.header.Line
	t.short = map[int]bool{}
	for s.rest != "" {
		row, err := s.next()
		if err != nil {
			return t.errorAt(s.line, "%w", err)
		}
		if err := t.checkSize(row.Line, len(t.Rows)+1, len(row.Cells)); err != nil {
			return err
		}
		switch width := len(l.header.Cells); {
		case row.filled() == 0 || row.Line == l.header.Line:
		case row.Line < l.header.Line:
			t.note(row, "is above the header")
		case slices.EqualFunc(row.Cells, l.header.Cells, sameCell) && width > 1:
			t.note(row, "repeats the header")
		case (Row{Cells: row.Cells[min(width, len(row.Cells)):]}).filled() > 0:
			return t.errorAt(row.Line, "the row has %d cells but the header on line %d has %d; "+
				"put a cell that contains %q in quotes", len(row.Cells), l.header.Line, width, l.delimiter)
		default:
			t.Rows = append(t.Rows, row)
			if len(row.Cells) < width {
				t.short[row.Line] = true
			}
			if err := t.checkSize(row.Line, len(t.Rows), width); err != nil {
				return err
			}
		}
	}
	return t.nameColumns(l.header)
}

func sameCell(a, b string) bool { return trim(a) == trim(b) }

func (t *Table) note(row Row, why string) {
	cells := slices.DeleteFunc(slices.Clone(row.Cells), func(c string) bool { return trim(c) == "" })
	t.Notes = append(t.Notes, fmt.Sprintf("%s:%d: left out %.60q, which %s",
		t.Name, row.Line, strings.Join(cells, " "), why))
}

// chooseLayout prefers a header with well-known names, then rows that fit the header.
func (t *Table) chooseLayout(s splitter, delimiters string) (layout, error) {
	var best layout
	var rival byte
	for i, delimiter := range []byte(delimiters) {
		s.delimiter = delimiter
		switch l := layoutOf(s); {
		case i == 0, l.named && !best.named, l.named == best.named && l.fit > best.fit:
			best, rival = l, 0
		case !best.named && l.fit == 1 && best.delimiter != '\t':
			rival = delimiter
		}
	}
	if rival != 0 {
		return best, t.errorAt(best.header.Line, "cells could be separated by %q or by %q; "+
			"say which in a first line such as sep=%c", best.delimiter, rival, rival)
	}
	return best, nil
}

// layoutOf finds the header in the first rows, as s splits them.
func layoutOf(s splitter) layout {
	var rows []Row
	for s.rest != "" && len(rows) < sampleRows {
		row, err := s.next()
		if err != nil {
			break // reported when the whole file is read
		}
		if row.filled() > 0 {
			rows = append(rows, row)
		}
	}
	l := layout{delimiter: s.delimiter}
	if len(rows) == 0 {
		return l
	}
	at := slices.IndexFunc(rows, namesExamples)
	if l.named = at >= 0; !l.named {
		at = firstFullRow(rows)
	}
	l.header = rows[at]
	for _, row := range rows[at:] {
		if len(row.Cells) == len(l.header.Cells) && len(row.Cells) > 1 {
			l.fit++
		}
	}
	l.fit /= float64(len(rows))
	return l
}

// namesExamples reports whether a row has the usual names of a text and of its label or answer.
func namesExamples(row Row) bool {
	has := func(names ...[]string) bool {
		return slices.ContainsFunc(row.Cells, func(cell string) bool {
			return slices.Contains(slices.Concat(names...), plainName(cell))
		})
	}
	return has(textNames, otherTextNames) && has(labelNames, otherLabelNames, []string{"completion"})
}

// firstFullRow passes over titles: rows of one cell, and narrow rows that stand apart.
func firstFullRow(rows []Row) int {
	for i, row := range rows[:len(rows)-1] {
		next := rows[i+1]
		standsApart := next.Line > row.Line+1 && next.filled() > row.filled()
		onlyColumn := len(row.Cells) == 1 && slices.Contains(textNames, plainName(row.Cells[0]))
		if onlyColumn || row.filled() > 1 && !standsApart {
			return i
		}
	}
	return 0
}

// nameColumns leaves out the columns with neither a name nor a value.
func (t *Table) nameColumns(header Row) error {
	t.Columns = header.Cells
	t.padRows()
	var names []string
	var kept []int
	seen := map[string]bool{}
	for i, cell := range header.Cells {
		name := strings.Join(strings.Fields(trim(cell)), " ")
		if name == "" {
			at := slices.IndexFunc(t.Rows, func(r Row) bool { return trim(r.Cells[i]) != "" })
			if at < 0 {
				continue
			}
			// Where the other rows are blank, a stray delimiter has pushed a cell along.
			blank := func(r Row) bool { return trim(r.Cells[i]) == "" }
			if len(kept) > 0 && slices.ContainsFunc(t.Rows, blank) {
				return t.errorAt(t.Rows[at].Line, "%.60q is in column %d, which has no name on line %d; "+
					"name the column, or put a cell with a separator in quotes",
					t.Rows[at].Cells[i], i+1, header.Line)
			}
			name = fmt.Sprint("column ", i+1)
		}
		if seen[name] {
			return t.errorAt(header.Line, "two columns are named %q; rename one", name)
		}
		names, kept, seen[name] = append(names, name), append(kept, i), true
	}
	for _, row := range t.Rows {
		for to, from := range kept {
			row.Cells[to] = row.Cells[from]
		}
	}
	t.Columns = names
	t.padRows()
	return nil
}
