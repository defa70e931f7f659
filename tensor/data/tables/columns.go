package tables

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Columns names the columns of a labelled table. Pair is the second text, if there is one.
type Columns struct{ Text, Pair, Label string }

// A ColumnError says that the caller must name a column, or has named one that is not there.
type ColumnError struct {
	File    string
	Role    string   // "text", "pair" or "label"
	Asked   string   // the name that was given, if any
	Columns []string // those of the file
}

func (e *ColumnError) Error() string {
	if e.Asked != "" {
		return fmt.Sprintf("%s: there is no column %q for the %s; the columns are %.40q",
			e.File, e.Asked, e.Role, e.Columns)
	}
	return fmt.Sprintf("%s: cannot tell which column has the %s; name one of %.40q",
		e.File, e.Role, e.Columns)
}

// Well-known names, as plainName gives them. The other names count only without the first.
var (
	textNames      = strings.Fields("text texts sentence")
	otherTextNames = strings.Fields("review content body message comment tweet utterance query " +
		"question document description input prompt title headline premise sentence1 question1 " +
		"text1 texta")
	labelNames      = strings.Fields("label labels")
	otherLabelNames = strings.Fields("category class intent sentiment target topic tag emotion " +
		"goldlabel labeltext labelname isduplicate rating stars")
	pairNames = [][2]string{
		{"sentence1", "sentence2"}, {"premise", "hypothesis"}, {"question1", "question2"},
		{"text1", "text2"}, {"texta", "textb"}, {"text", "textpair"}, {"text", "pair"},
		{"question", "sentence"}, {"question", "passage"}, {"query", "passage"},
	}
)

// plainName makes "Sentence_1 " and "sentence1" the same.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// matching gives the columns, other than those taken, for which keep is true.
func (t *Table) matching(taken []int, keep func(column int) bool) (found []int) {
	for column := range t.Columns {
		if !slices.Contains(taken, column) && keep(column) {
			found = append(found, column)
		}
	}
	return found
}

func (t *Table) called(names ...string) func(int) bool {
	return func(column int) bool { return slices.Contains(names, plainName(t.Columns[column])) }
}

// find gives the column that was asked for. Without a name, the first test that any column
// passes decides, and just one column may pass it.
func (t *Table) find(role, asked string, taken []int, tests ...func(int) bool) (int, error) {
	if asked != "" {
		exact := func(column int) bool { return t.Columns[column] == asked }
		taken, tests = nil, []func(int) bool{exact, t.called(plainName(asked))}
	}
	for _, test := range tests {
		if found := t.matching(taken, test); len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			break
		}
	}
	return -1, &ColumnError{t.Name, role, asked, t.Columns}
}

// repeats reports whether a column's values occur twice on average, as labels do.
func (t *Table) repeats(column int) bool {
	distinct := t.distinct(column)
	return distinct > 1 && 2*distinct <= len(t.Rows)
}

func (t *Table) distinct(column int) int {
	values := map[string]bool{}
	for _, row := range t.Rows {
		values[trim(row.Cells[column])] = true
	}
	return len(values)
}

// isProse reports whether most of a column's values differ and have several words.
func (t *Table) isProse(column int) bool {
	phrases := 0
	for _, row := range t.Rows {
		cell := trim(row.Cells[column])
		if strings.Contains(cell, " ") && strings.ContainsFunc(cell, unicode.IsLetter) {
			phrases++
		}
	}
	return 2*phrases > len(t.Rows) && !t.repeats(column)
}

// locate gives the indices of the columns; pair is -1 if there is none.
func (t *Table) locate(c Columns) (text, pair, label int, err error) {
	if c.Text == "" && c.Pair == "" {
		for _, names := range pairNames {
			first, second := t.matching(nil, t.called(names[0])), t.matching(nil, t.called(names[1]))
			if len(first) == 1 && len(second) == 1 && !t.called(plainName(c.Label))(second[0]) {
				c.Text, c.Pair = t.Columns[first[0]], t.Columns[second[0]]
				break
			}
		}
	}
	text, pair = -1, -1
	if c.Text != "" {
		if text, err = t.find("text", c.Text, nil); err != nil {
			return 0, 0, 0, err
		}
	}
	if c.Pair != "" {
		if pair, err = t.find("pair", c.Pair, nil); err != nil {
			return 0, 0, 0, err
		}
	}
	twoColumns := len(t.Columns) == 2
	onlyOther := func(column int) bool { // unless it is a column of numbers, such as ids
		hasLetter := func(r Row) bool { return strings.ContainsFunc(r.Cells[column], unicode.IsLetter) }
		return twoColumns && slices.ContainsFunc(t.Rows, hasLetter)
	}
	besideText := func(column int) bool {
		return twoColumns && (text >= 0 || t.called(textNames...)(1-column))
	}
	label, err = t.find("label", c.Label, []int{text, pair},
		t.called(labelNames...), t.called(otherLabelNames...), besideText, t.repeats)
	if err != nil {
		return 0, 0, 0, err
	}
	// A vaguer name, such as title, does not win over another column of sentences.
	text, err = t.find("text", c.Text, []int{label, pair},
		t.called(textNames...), t.isProse, t.called(otherTextNames...), onlyOther)
	if err == nil && (text == label || pair == label || pair == text) {
		err = fmt.Errorf("%s: the text, the pair and the label need different columns", t.Name)
	}
	return text, pair, label, err
}
