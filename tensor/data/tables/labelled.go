package tables

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// An Example is a text, or two, with its class.
type Example struct {
	Line       int
	Text, Pair string
	Label      int // an index into [Labelled.Classes]
}

// Labelled holds the examples for a classifier, one for each row.
type Labelled struct {
	Columns  Columns  // those that were used
	Classes  []string // sorted, by value if all are numbers
	Examples []Example
}

// Labelled takes the texts and labels from the columns that c names. It finds the others by
// their names and content, or returns a [*ColumnError].
func (t *Table) Labelled(c Columns) (*Labelled, error) {
	text, pair, label, err := t.locate(c)
	if err != nil {
		return nil, err
	}
	if err := t.checkHeader(label); err != nil && c.Label == "" {
		return nil, err
	}
	l := &Labelled{Columns: Columns{Text: t.Columns[text], Label: t.Columns[label]}}
	used := []int{text, label}
	if pair >= 0 {
		l.Columns.Pair, used = t.Columns[pair], append(used, pair)
	}
	if err := t.require(used...); err != nil {
		return nil, err
	}
	labels, err := t.labels(label)
	if err != nil {
		return nil, err
	}
	if err := t.checkShortRows(labels); err != nil {
		return nil, err
	}
	index := map[string]int{}
	for _, name := range labels {
		index[name] = 0
	}
	l.Classes = sortClasses(slices.Sorted(maps.Keys(index)))
	for i, name := range l.Classes {
		index[name] = i
	}
	for i, row := range t.Rows {
		example := Example{Line: row.Line, Text: trim(row.Cells[text]), Label: index[labels[i]]}
		if pair >= 0 {
			example.Pair = trim(row.Cells[pair])
		}
		l.Examples = append(l.Examples, example)
	}
	return l, nil
}

// checkHeader refuses a file whose first example was taken for the header.
func (t *Table) checkHeader(label int) error {
	name := t.Columns[label]
	if t.headerLine == 0 || namesExamples(Row{Cells: t.Columns}) {
		return nil
	}
	numbered := slices.Equal(t.Columns, []string{"0", "1"}) // by pandas
	isLabel := func(r Row) bool { return labelName(r.Cells[label]) == labelName(name) }
	isSentence := func(s string) bool { return strings.Count(s, " ") >= 3 }
	knownName := len(t.matching(nil, t.called(slices.Concat(textNames, labelNames)...))) > 0
	rareLabel := t.distinct(label) == len(t.Rows) && slices.ContainsFunc(t.Columns, isSentence)
	if !numbered && !knownName && (rareLabel || slices.ContainsFunc(t.Rows, isLabel)) {
		return t.errorAt(t.headerLine, "this row looks like an example with the label %q, not a "+
			"header; add a first line that names the columns or, if this is one, name the label's column", name)
	}
	return nil
}

// checkShortRows allows a row to leave out its last cells. If its label is one that no full
// row has, the missing cell is more likely an earlier one, and the others have moved along.
func (t *Table) checkShortRows(labels []string) error {
	inFullRow := map[string]bool{}
	for i, row := range t.Rows {
		if !t.short[row.Line] {
			inFullRow[labels[i]] = true
		}
	}
	for i, row := range t.Rows {
		if len(inFullRow) > 0 && !inFullRow[labels[i]] {
			return t.errorAt(row.Line, "the row has fewer cells than the header, and no full row "+
				"has its label %q; add the missing cells", labels[i])
		}
	}
	return nil
}

// require checks that every row has a plain value in each of the columns.
func (t *Table) require(columns ...int) error {
	for _, column := range columns {
		if line := t.nested[column]; line != 0 {
			return t.errorAt(line, "%q is a list or an object, not one value", t.Columns[column])
		}
	}
	var first Row
	var missing, count int
	for _, row := range t.Rows {
		at := slices.IndexFunc(columns, func(c int) bool { return trim(row.Cells[c]) == "" })
		if at < 0 {
			continue
		}
		if count++; count == 1 {
			first, missing = row, columns[at]
		}
	}
	if count > 0 {
		return t.errorAt(first.Line, "the row has no %q; fill it in or delete the row "+
			"(incomplete rows: %d)", t.Columns[missing], count)
	}
	return nil
}

var (
	// A column of integers often comes back as 1.0 or 1,00. But 1,000 may be a thousand.
	wholeNumber  = regexp.MustCompile(`^\+?(-?\d+)(?:\.0+(?:[eE]\+?0+)?|,00?)?$`)
	missingValue = regexp.MustCompile(`^(NaN|NULL|<NA>|\\N|#N/A|#NAME\?|#[A-Z/0]+!)$`)
)

// labelName gives one spelling to the ways in which programs save the same label.
func labelName(cell string) string {
	name := strings.Join(strings.Fields(norm.NFC.String(width.Fold.String(trim(cell)))), " ")
	if match := wholeNumber.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	if lower := strings.ToLower(name); lower == "true" || lower == "false" {
		return lower
	}
	return name
}

// labels gives each row's label, and refuses two that may or may not be the same.
func (t *Table) labels(column int) ([]string, error) {
	names, firstRow := make([]string, len(t.Rows)), map[string]int{}
	for i, row := range t.Rows {
		names[i] = labelName(row.Cells[column])
		if missingValue.MatchString(names[i]) {
			return nil, t.errorAt(row.Line, "the label %q marks a missing value; "+
				"fill it in, or rename the class", names[i])
		}
		key := strings.TrimSuffix(strings.ToLower(names[i]), ".")
		if number, err := strconv.Atoi(key); err == nil {
			key = strconv.Itoa(number)
		}
		if first, seen := firstRow[key]; !seen {
			firstRow[key] = i
		} else if names[first] != names[i] {
			return nil, t.errorAt(row.Line, "the label %q is nearly %q of line %d; spell them alike, "+
				"or rename one if they are two classes", names[i], names[first], t.Rows[first].Line)
		}
	}
	return names, t.checkNumbers(names, firstRow)
}

var notNumbers = strings.Fields("n/a na nan null none inf -inf infinity - ?")

// checkNumbers refuses what would pass for one more class among numbered ones: a placeholder,
// or the sum in a last row of totals. firstRow has the first row of each label, in lower case.
func (t *Table) checkNumbers(labels []string, firstRow map[string]int) error {
	var others []string
	for key := range firstRow {
		if _, err := strconv.Atoi(key); err != nil {
			others = append(others, key)
		}
	}
	if len(others) == 1 && len(firstRow) > 2 && slices.Contains(notNumbers, others[0]) {
		at := firstRow[others[0]]
		return t.errorAt(t.Rows[at].Line, "the label is %q where the others are numbers; "+
			"fill it in, or rename the class", labels[at])
	}
	last := len(labels) - 1
	isTotal := func(cell string) bool { return plainName(cell) == "total" }
	newNumber := len(others) == 0 && firstRow[labels[last]] == last
	if newNumber && slices.ContainsFunc(t.Rows[last].Cells, isTotal) {
		return t.errorAt(t.Rows[last].Line, "the row looks like a total, not an example; delete it")
	}
	return nil
}

// sortClasses puts 2 before 10 if all the names are numbers.
func sortClasses(names []string) []string {
	values := map[string]float64{}
	for _, name := range names {
		value, err := strconv.ParseFloat(name, 64)
		if err != nil {
			return names
		}
		values[name] = value
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(values[a], values[b]) })
	return names
}
