package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func matches(t *testing.T, source, text string) (all [][]int) {
	p, err := Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	p.Each(text, func(start, end int) { all = append(all, []int{start, end}) })
	return all
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(parts ...string) string {
		var text strings.Builder
		for range 1 + random.IntN(7) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	for range 2000 {
		source := pick("a", "b+", "a*", "é?", "|", "(a|ab)", "[^a]{1,2}", ".*?", "(?i:B)", "^", "$", "(?:a*b?)+")
		text := pick("a", "b", "ab", "é", "\n", "B")
		want := regexp.MustCompile("(?m)"+source).FindAllStringIndex(text, -1)
		if got := matches(t, source, text); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q in %q: got %v, want %v", source, text, got, want)
		}
	}
}

func TestLookahead(t *testing.T) {
	got, want := matches(t, `\s+(?!\S)|a(?=b)`, "   ab a "), [][]int{{0, 2}, {3, 4}, {7, 8}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Plain backtracking would take hours for the first pattern, and for ever for the second.
func TestBacktrackingIsBounded(t *testing.T) {
	for _, source := range []string{`a*b`, `(a+)+b`} {
		if got := matches(t, source, strings.Repeat("a", 1<<20)); got != nil {
			t.Errorf("%s matches at %v", source, got)
		}
	}
}

func TestOtherSyntaxIsRefused(t *testing.T) {
	for _, source := range []string{
		`\h`, `\w`, `\b`, `(a)\1`, `[a[b]]`, `[[:alpha:]]`, `[a&&b]`, `a{2}+`, `a++`, `a{,2}`,
		`(?<=a)`, `(?!ab)`, `(?m:.)`, `\p{Han}`, `\pL`, `(a{100}){100}`, `(`,
	} {
		if _, err := Compile(source); err == nil {
			t.Errorf("%s compiles", source)
		}
	}
}
