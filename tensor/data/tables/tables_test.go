package tables

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// examples reads a file and gives "text=label" or "text+pair=label" for each row.
func examples(name, content string, c Columns) (string, error) {
	table, err := Parse(strings.NewReader(content), name)
	if err != nil {
		return "", err
	}
	l, err := table.Labelled(c)
	if err != nil {
		return "", err
	}
	var rows []string
	for _, e := range l.Examples {
		rows = append(rows, strings.TrimSuffix(e.Text+"+"+e.Pair, "+")+"="+l.Classes[e.Label])
	}
	return strings.Join(rows, " "), nil
}

const plain = "a, b=1 é=0"

var readable = []struct{ name, content, want string }{
	{"plain.csv", "text,label\n\"a, b\",1\né,0", plain},
	{"windows.csv", "\ufefftext,label\r\n\"a, b\",1\r\né,0\r\n", plain},
	{"mac.csv", "text,label\r\"a, b\",1\ré,0\r", plain},
	{"semicolons.csv", "text;label\na, b;1,0\né;0,0\n", plain},
	{"sep.csv", "sep=:\ntext:label\na, b:1\né:0\n", plain},
	{"title.csv", "Export,May\n,\n Text , LABEL\n\"a, b\", 1.0 \n\né,0\n,\n", plain},
	{"margins.csv", ",Title,,\n,Text,Kind,\n,\"a, b\",1,\n,é,0,\n", plain},
	{"index.csv", ",label,text,\n0,1,\"a, b\",\n1,0,é,\n", plain},
	{"joined.csv", "text,label\n\"a, b\",1\n\ufefftext,label\né,0\n", plain},
	{"quotes.csv", "text,label\n\"a\n\"\"b\"\"\",x\n5\" disk,y\n", "a\n\"b\"=x 5\" disk=y"},
	{"unquoted.tsv", "text\tlabel\n\"a\" b\tx\n\"c\ty\n", `"a" b=x "c=y`},
	{"short.csv", "text,label,note\na,x,n\nb,x\n", "a=x b=x"},
	{"pair.csv", "premise,hypothesis,label\na,b,TRUE\nc,d,true\n", "a+b=true c+d=true"},
	{"content.csv", "n;Satz;Art\n1;a b;x\n2;c d;y\n3;e f;x\n4;g h;y\n", "a b=x c d=y e f=x g h=y"},
	{"rows.jsonl", `{"text":"a, b","label":1.0}` + "\n\n" + `{"label":"0","text":"é","n":[]}`, plain},
	{"list.json", `[{"text":"a, b","label":1},` + "\n" + `{"text":"é","label":0}]`, plain},
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range readable {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.content)
		for _, content := range []string{c.content, wide} {
			if got, err := examples(c.name, content, Columns{}); got != c.want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
			}
		}
	}
}

func TestNamesWhatIsWrong(t *testing.T) {
	const header = "text,label\n"
	for content, want := range map[string]string{
		"":                                   "no rows",
		"PK\x03\x04":                         "workbook",
		header + "\"a\nb\",1\nc, d,0\n":      "f:4: the row has 3 cells",
		"text,label,\na,1,\nc, d,0\n":        `f:3: "0" is in column 3`,
		header + "a,1\n\"b,0\nc,1\n":         "f:3: a cell opens a quote",
		header + "\"a,1\n\"b\",0\n":          "f:2: text follows the quote",
		"text\tlabel\n\"a\t1\nb\"\t0\n":      "f:2: a quote makes one cell",
		header + "a,1\nb\n":                  `f:3: the row has no "label"`,
		header + "caf\xe9,1\n":               "f:2: the text is not UTF-8",
		header + "a,Yes\nb,yes.\n":           `f:3: the label "yes." is nearly "Yes" of line 2`,
		header + "a,x\nb,#N/A\n":             "f:3: the label \"#N/A\" marks a missing",
		header + "a,0\nb,n/a\nc,1\n":         "f:3: the label is \"n/a\"",
		header + "a,1\nb,1\nTotal,2\n":       "f:4: the row looks like a total",
		"text,label,day\na,x,1\nx,2\n":       "f:3: the row has fewer cells",
		"id,label\n1,x\n2,y\n":               "which column has the text",
		"text,text,label\na,b,c\n":           `two columns are named "text"`,
		"a b,x\nc d,y\ne f,x\ng,y\ni j,y\n":  "f:1: this row looks like an example",
		"a,b;c\nd,e;f\n":                     "separated by ',' or by ';'",
		`{"text":"a","label":1}` + "\n\n{\n": "f:3: the row is not valid JSON",
		`{"text":"a","label":1}` + "\n}":     "f:2: text follows",
		`{"text":"a","label":[1]}`:           `f:1: "label" is a list`,
		`{"text":"a","text":"b"}`:            `"text" twice`,
		strings.Repeat("a,", MaxColumns+9):   "past the limit",
	} {
		if _, err := examples("f", content, Columns{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

func TestAsksForAColumn(t *testing.T) {
	const content = "text,topic,sentiment\na,x,good\nb,y,bad\n"
	_, err := examples("f", content, Columns{})
	if e, ok := errors.AsType[*ColumnError](err); !ok || e.Role != "label" || len(e.Columns) != 3 {
		t.Errorf("got %v", err)
	}
	if got, err := examples("f", content, Columns{Label: "Topic"}); got != "a=x b=y" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNotesLinesLeftOutAndSortsNumbers(t *testing.T) {
	table, err := Parse(strings.NewReader("Report\ntext,label\na,10\ntext,label\nb,2\n"), "f")
	if err != nil || len(table.Notes) != 2 || !strings.HasPrefix(table.Notes[1], "f:4:") {
		t.Fatalf("got %+v, %v", table, err)
	}
	if l, err := table.Labelled(Columns{}); err != nil || fmt.Sprint(l.Classes) != "[2 10]" {
		t.Errorf("got %+v, %v", l, err)
	}
}

func TestDocuments(t *testing.T) {
	const turn = `[{"role":"user","content":"hi"}]`
	rows := `{"messages":` + turn + "}\n" + `{"prompt":"a","completion":" b"}` + "\n" + `{"text":"c"}`
	hi := Message{"user", "hi"}
	for content, want := range map[string][]Document{
		rows: {
			{Line: 1, Messages: []Message{hi}},
			{Line: 2, Prompt: "a", Completion: " b"},
			{Line: 3, Text: "c"},
		},
		`{"prompt":` + turn + `,"completion":` + turn + "}": {{Line: 1, Messages: []Message{hi, hi}}},
		"text\n\"a, b\"\nc\n":                               {{Line: 2, Text: "a, b"}, {Line: 3, Text: "c"}},
		`{"messages":[{"role":"bot","content":"hi"}]}`:      nil,
		`{"messages":[{"role":"user"}]}`:                    nil,
		`{"prompt":"a","completion":null}`:                  nil,
	} {
		table, err := Parse(strings.NewReader(content), "f")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := table.Documents(""); !cmp.Equal(got, want) || (err == nil) == (want == nil) {
			t.Errorf("%s: got %+v, %v", content, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readable {
		f.Add(c.name, c.content)
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		table, err := Parse(strings.NewReader(content), name)
		if err != nil {
			return
		}
		for _, row := range table.Rows {
			if len(row.Cells) != len(table.Columns) {
				t.Fatalf("line %d has %d cells for %q", row.Line, len(row.Cells), table.Columns)
			}
		}
		if l, err := table.Labelled(Columns{}); err == nil && len(l.Examples) != len(table.Rows) {
			t.Error("Labelled lost a row")
		}
		if d, err := table.Documents(""); err == nil && len(d) != len(table.Rows) {
			t.Error("Documents lost a row")
		}
	})
}
