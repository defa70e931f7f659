package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

//go:embed cases/*.txt
var caseFiles embed.FS

// A benchCase is an op with its arguments, in which "$0" stands for the first operand.
type benchCase struct {
	name, family string
	Op           string         `json:"op"`
	Args         map[string]any `json:"args"`
	Operands     []operand      `json:"operands"`
}

// readCases returns all cases, and the ops that have a reason to have none.
func readCases() (cases []benchCase, untimed []string, err error) {
	files, err := caseFiles.ReadDir("cases")
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		text, err := caseFiles.ReadFile("cases/" + file.Name())
		if err != nil {
			return nil, nil, err
		}
		for line := range strings.Lines(string(text)) {
			names, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
			if names == "" || strings.HasPrefix(names, "#") {
				continue
			}
			if strings.HasPrefix(strings.TrimSpace(arguments), "untimed: ") {
				untimed = append(untimed, strings.Split(names, ",")...)
				continue
			}
			for name := range strings.SplitSeq(names, ",") {
				b := benchCase{name: name, family: strings.TrimSuffix(file.Name(), ".txt")}
				b.Op, _, _ = strings.Cut(name, "/")
				if err := b.parseArguments(arguments); err != nil {
					return nil, nil, fmt.Errorf("%s: %s: %w", file.Name(), name, err)
				}
				cases = append(cases, b)
			}
		}
	}
	return cases, untimed, nil
}

// operandSyntax matches normal[512,768] and index(100)[4096].
var operandSyntax = regexp.MustCompile(`([a-z0-9]+)(?:\((\d+)\))?\[([\d,]*)\]`)

// parseArguments reads name=value pairs. A value is JSON in which operands may stand, or a word.
func (b *benchCase) parseArguments(text string) error {
	text = operandSyntax.ReplaceAllStringFunc(text, func(spelling string) string {
		parts := operandSyntax.FindStringSubmatch(spelling)
		o := operand{Kind: parts[1], Shape: []int{}}
		o.Bound, _ = strconv.Atoi(parts[2]) // the pattern admits only digits
		for size := range strings.FieldsFuncSeq(parts[3], func(r rune) bool { return r == ',' }) {
			n, _ := strconv.Atoi(size)
			o.Shape = append(o.Shape, n)
		}
		b.Operands = append(b.Operands, o)
		return fmt.Sprintf(`"$%d"`, len(b.Operands)-1)
	})
	b.Args = map[string]any{}
	for pair := range strings.FieldsSeq(text) {
		name, spelling, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%q is not name=value", pair)
		}
		var value any = spelling
		if json.Valid([]byte(spelling)) {
			decoder := json.NewDecoder(strings.NewReader(spelling))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return err
			}
		}
		b.Args[name] = value
	}
	return nil
}
