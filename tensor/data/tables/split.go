package tables

import (
	"errors"
	"strings"
)

// A splitter cuts delimited text into rows. encoding/csv will not do: it either refuses a
// quote inside a cell, as in 5" screen, or lets an unclosed quote swallow the rows after it.
type splitter struct {
	rest      string
	line      int
	delimiter byte
}

var (
	errUnclosed   = errors.New(`a cell opens a quote that is never closed; write a quote as ""`)
	errAfterQuote = errors.New(`text follows the quote that closes a cell; write a quote as ""`)
	errSwallowed  = errors.New("a quote makes one cell of what look like several rows; " +
		`put the cell in quotes and write its own quotes as ""`)
)

// next gives the next row, which may be blank. It stops early in a row that is too wide.
func (s *splitter) next() (Row, error) {
	row := Row{Line: s.line}
	for len(row.Cells) <= MaxColumns {
		cell, err := s.cell()
		if err != nil {
			return row, err
		}
		row.Cells = append(row.Cells, cell)
		if s.rest == "" {
			break
		}
		end := s.rest[0]
		if s.rest = s.rest[1:]; end == '\n' {
			s.line++
			break
		}
	}
	return row, nil
}

func (s *splitter) cell() (string, error) {
	end := 0
	for !s.endsCell(s.rest[end:]) {
		end++
	}
	if inside, ok := strings.CutPrefix(strings.TrimLeft(s.rest, " "), `"`); ok {
		cell, err := s.quoted(inside)
		// Many programs write TSV without quoting, so there a stray quote is only text.
		if s.delimiter != '\t' || err == nil || errors.Is(err, errSwallowed) {
			return cell, err
		}
	}
	cell := s.rest[:end]
	s.rest = s.rest[end:]
	return cell, nil
}

func (s *splitter) endsCell(rest string) bool {
	return rest == "" || rest[0] == s.delimiter || rest[0] == '\n'
}

// quoted reads a cell from the text after its opening quote.
func (s *splitter) quoted(text string) (string, error) {
	end := 0
	for {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			return "", errUnclosed
		}
		if end += i; !strings.HasPrefix(text[end:], `""`) {
			break
		}
		end += 2
	}
	cell, rest := text[:end], strings.TrimLeft(text[end+1:], " ")
	if !s.endsCell(rest) {
		return "", errAfterQuote
	}
	breaks := strings.Count(cell, "\n")
	if s.delimiter == '\t' && breaks > 0 && strings.Count(cell, "\t") >= breaks {
		return "", errSwallowed
	}
	s.rest, s.line = rest, s.line+breaks
	return strings.ReplaceAll(cell, `""`, `"`), nil
}

// filled counts the cells that are not blank.
func (r Row) filled() (n int) {
	for _, cell := range r.Cells {
		if trim(cell) != "" {
			n++
		}
	}
	return n
}
