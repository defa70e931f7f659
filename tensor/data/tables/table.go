// Package tables reads training examples from CSV, TSV and JSON Lines files.
//
// [Read] gives a file's rows. [Table.Labelled] takes examples for a classifier from them,
// and [Table.Documents] takes texts or chats for a language model. A row that cannot be
// used is an error that names its line.
package tables

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The largest table that is read.
const (
	MaxFileBytes = 1 << 29
	MaxRows      = 5_000_000
	MaxColumns   = 1 << 14
	MaxCells     = 50_000_000
)

// A Table is the content of a file.
type Table struct {
	Name    string   // of the file
	Columns []string // distinct
	Rows    []Row
	Notes   []string // which lines are not rows, such as a title; show them to the user

	headerLine int          // 0 in JSON Lines
	short      map[int]bool // the lines of rows with fewer cells than the header
	nested     map[int]int  // for a column with JSON lists or objects, the first such line
}

// A Row has a cell for each column. A JSON value other than a string is kept as its JSON
// text, and null is empty.
type Row struct {
	Line  int // where the row starts in the file, from 1
	Cells []string
}

// Read reads a CSV, TSV or JSON Lines file in UTF-8, or in UTF-16 with a byte-order mark.
func Read(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
		return nil, tooLarge(path)
	}
	return Parse(file, path)
}

func tooLarge(name string) error {
	return fmt.Errorf("%s: the file is past the limit of %d MiB", name, MaxFileBytes>>20)
}

var otherFormats = map[string]string{
	"PK\x03\x04": "a workbook or a zip archive", "\xd0\xcf\x11\xe0": "an Excel workbook",
	"\x1f\x8b": "compressed with gzip", "PAR1\x15": "Parquet",
	"version https://git-lfs": "a Git LFS pointer",
}

// Parse is [Read] for a reader. The name is for errors, and its extension hints at the format.
func Parse(r io.Reader, name string) (*Table, error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(content) > MaxFileBytes {
		return nil, tooLarge(name)
	}
	t := &Table{Name: name}
	text, err := t.decode(content)
	if err != nil {
		return nil, err
	}
	extension := strings.ToLower(filepath.Ext(name))
	if slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension) ||
		strings.HasPrefix(strings.TrimSpace(text), `{"`) {
		err = t.readJSON(text)
	} else {
		err = t.readDelimited(text, extension)
	}
	if err != nil {
		return nil, err
	}
	if len(t.Rows) == 0 {
		return nil, fmt.Errorf("%s: the file has no rows of data", name)
	}
	return t, nil
}

// decode gives UTF-8 text whose lines end in \n.
func (t *Table) decode(content []byte) (string, error) {
	for start, format := range otherFormats {
		if bytes.HasPrefix(content, []byte(start)) {
			return "", fmt.Errorf("%s: the file is %s, not CSV, TSV or JSON Lines", t.Name, format)
		}
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	content, _, err := transform.Bytes(textunicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", t.Name, err)
	}
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(content))
	text = strings.TrimSuffix(text, "\x1a") // DOS's end of file
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.Contains(line, "\x00") {
			return "", t.errorAt(number, "the text has a NUL byte; remove it, or save the file as UTF-8")
		}
		if !utf8.ValidString(line) {
			return "", t.errorAt(number, `the text is not UTF-8; save the file as UTF-8 ("CSV UTF-8")`)
		}
	}
	return text, nil
}

func (t *Table) errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", t.Name, line, fmt.Errorf(format, args...))
}

// checkSize refuses a table that has grown to so many rows and columns at a line.
func (t *Table) checkSize(line, rows, columns int) error {
	if rows > MaxRows || columns > MaxColumns || rows > MaxCells/max(columns, 1) {
		return t.errorAt(line, "the table is past the limit of %d rows, %d columns or %d cells",
			MaxRows, MaxColumns, MaxCells)
	}
	return nil
}

// padRows gives every row a cell for each column.
func (t *Table) padRows() {
	for i, row := range t.Rows {
		missing := max(0, len(t.Columns)-len(row.Cells))
		t.Rows[i].Cells = append(row.Cells, make([]string, missing)...)[:len(t.Columns)]
	}
}

// trim removes spaces from both ends, including those that cannot be seen.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b'
	})
}
