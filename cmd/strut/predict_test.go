package main

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/tasks"
)

const taskModels = "../../nnlayers/zoo/tasks/testdata/"

func predictWith(model, stdin string, args ...string) (out, errs string) {
	var stdout, stderr strings.Builder
	args = append([]string{"predict", "--model", taskModels + model}, args...)
	run(args, console{in: strings.NewReader(stdin), out: &stdout, err: &stderr})
	return stdout.String(), stderr.String()
}

func TestPredictPrintsTheKeysOfEachTask(t *testing.T) {
	const (
		label  = `{"label":S,"score":N}`
		entity = `{"label":S,"text":S,"start":N,"end":N,"score":N}`
	)
	values := strings.NewReplacer("S", `"[^"]*"`, "N", `[-+.e\d]+`, "[", `\[`, "]", `\]`)
	for _, c := range []struct {
		model string
		args  []string
		want  string
	}{
		{"classifier", []string{"a, b"}, `{"labels":[(` + label + `,?){3}]}`},
		{"classifier", []string{""}, `{"labels":[(` + label + `,?){3}]}`},
		{"reranker", []string{"--pair", "a fox", "who"}, `{"labels":[` + label + `]}`},
		{"entities", []string{"Zoë met Ann"}, `{"entities":[(` + entity + `,?)+]}`},
		{"entities", []string{" "}, `{"entities":[]}`},
		{"answers", []string{"--pair", "a fox", "who"}, `{"answer":S,"start":N,"end":N,"score":N}`},
		{"masked", []string{"a [MASK]"}, `{"labels":[(` + label + `,?){5}]}`},
		{"masked", []string{"a fox"}, `{"embedding":[(N,?){8}]}`},
		{"t5", []string{"a fox"}, `{"text":S}`},
		{"vit-classifier", []string{taskModels + "wide.png"}, `{"labels":[(` + label + `,?){3}]}`},
		{"vit", []string{taskModels + "wide.png"}, `{"embedding":[(N,?){8}]}`},
		{"vit", []string{" "}, `{"embedding":[]}`},
	} {
		out, errs := predictWith(c.model, "", append([]string{"--json"}, c.args...)...)
		if !regexp.MustCompile("^" + values.Replace(c.want) + "\n$").MatchString(out) {
			t.Errorf("%s %q printed %s%s", c.model, c.args, out, errs)
		}
	}
}

func TestPredictNamesWhatIsWrong(t *testing.T) {
	long := strings.Repeat("a ", 60)
	for _, c := range []struct {
		model, stdin string
		args         []string
		answers      int
		want         string
	}{
		{"answers", "who", nil, 0, "give the passage with --pair"},
		{"masked", "a", []string{"--pair", "b"}, 0, "takes no --pair"},
		{"classifier", "a\n\n" + long, nil, 2, "line 3: it has 62 tokens, and the limit is 48; split it, or pass --truncate"},
		{"classifier", long, []string{"--truncate"}, 1, ""},
		{"classifier", "a\rb\r", nil, 0, "end with CR alone"},
		{"classifier", "a\rb\nc\rd", nil, 2, ""},
		{"classifier", "a\ncaf\xe9\n", nil, 1, "line 2: the text is not UTF-8"},
		{"classifier", "", []string{"a", "caf\xe9"}, 1, "input 2: the text is not UTF-8"},
		{"classifier", "", []string{"--pair", "caf\xe9", "a"}, 0, "not UTF-8"},
		{"classifier", "a\n" + strings.Repeat("a", longestLine+1), nil, 1, "line 2 is longer than 4 MiB"},
		{"masked", "a\n" + long + "\n[MASK] [MASK]", nil, 1, "line 2: it has 62 tokens"},
		{"vit", "", []string{taskModels + "wide.png", "absent.png"}, 1, "input 2: "},
	} {
		out, errs := predictWith(c.model, c.stdin, append([]string{"--json"}, c.args...)...)
		if strings.Count(out, "\n") != c.answers || !strings.Contains(errs, c.want) || c.want == "" && errs != "" {
			t.Errorf("%s %q printed %s%s, want %d lines and %q", c.model, c.args, out, errs, c.answers, c.want)
		}
	}
}

func TestPredictSendsNoControls(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\u202e\x7f\rb"
	out, _ := predictWith("entities", "", hostile)
	for _, result := range []tasks.Prediction{
		{Labels: []tasks.Label{{Name: hostile}}}, {Entities: []tasks.Entity{{Label: hostile, Text: hostile}}},
		{Answer: &tasks.Answer{Text: hostile}}, {Written: &tasks.Written{Text: hostile}},
	} {
		var line strings.Builder
		expect.NoError(t, writeJSONLine(&line, result))
		out += line.String() + strings.Join(readable(result), "")
	}
	if strings.ContainsAny(out, "\x1b\u009b\u202e\x7f\r") || !strings.Contains(out, `\u009b`) {
		t.Errorf("printed %q", out)
	}
}

func TestPredictAnswersBeforeThePipeEnds(t *testing.T) {
	in, typed := io.Pipe()
	printed, out := io.Pipe()
	go func() {
		run([]string{"predict", "--json", "--model", taskModels + "reranker"}, console{in: in, out: out, err: out})
		out.Close()
	}()
	defer typed.Close()
	answers := bufio.NewScanner(printed)
	for _, line := range []string{"\n", "a\n"} {
		_, err := io.WriteString(typed, line)
		expect.NoError(t, err)
		if !answers.Scan() || !strings.HasPrefix(answers.Text(), `{"labels"`) {
			t.Fatalf("got %q", answers.Text())
		}
	}
}

func TestReadLines(t *testing.T) {
	want := []string{"a", "", "é"}
	for _, text := range []string{
		"a\n\né", "a\n\né\n", "\ufeffa\r\n\r\né\r\n", "\xff\xfea\x00\n\x00\n\x00\xe9\x00",
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			expect.NoError(t, readLines(r, func(lines []string) error { got = append(got, lines...); return nil }))
			if !slices.Equal(got, want) {
				t.Errorf("%q gave %q", text, got)
			}
		}
	}
}
