// Package pattern matches the regular expressions of tokenizer.json in time linear in the text.
// They need lookahead, which Go's regexp lacks, and other engines can backtrack without end.
// This one backtracks too, but tries each choice at most once at each place in the text.
package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/chars"
)

// maxSteps bounds the time and memory for each byte of text.
const maxSteps = 2000

// A Pattern is safe for concurrent use.
type Pattern struct {
	steps   []step
	start   uint32
	choices int
}

type step struct {
	op          syntax.InstOp
	next, other uint32     // other is the second branch of a choice, or the kind of an anchor
	choice      int        // counts the choices
	set         *chars.Set // what is read, or looked ahead at
	negated     bool
	first       [utf8.RuneSelf]bool // the ASCII characters with which a match from here may go on
}

// Compile reads a pattern in Oniguruma's syntax.
func Compile(source string) (*Pattern, error) {
	p, err := compile(source)
	if err != nil {
		return nil, fmt.Errorf("the pattern %q: %w", source, err)
	}
	return p, nil
}

func compile(source string) (*Pattern, error) {
	if len(source) > maxSteps {
		return nil, errors.New("it is too long")
	}
	translated, err := translate(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if fault := (*syntax.Error)(nil); errors.As(err, &fault) {
		return nil, errors.New(fault.Code.String()) // its text would quote whole tables
	}
	names := tree.CapNames()
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if len(program.Inst) > maxSteps {
		return nil, errors.New("it is too long")
	}
	p := &Pattern{steps: make([]step, len(program.Inst)), start: uint32(program.Start)}
	for i, inst := range program.Inst {
		s := step{op: inst.Op, next: inst.Out, other: inst.Arg}
		switch {
		case inst.Op == syntax.InstAlt:
			s.choice = p.choices
			p.choices++
		case len(inst.Rune) > 0:
			s.op, s.set = syntax.InstRune, setOf(inst)
		case inst.Op == syntax.InstCapture && inst.Arg%2 == 0 && names[inst.Arg/2] != "":
			inside := program.Inst[inst.Out]
			end := program.Inst[inside.Out]
			if len(inside.Rune) == 0 || end.Op != syntax.InstCapture || end.Arg != inst.Arg+1 {
				return nil, errors.New("a lookahead of more than one character is not supported")
			}
			s.set, s.negated, s.next = setOf(inside), names[inst.Arg/2] == notAhead, end.Out
		case inst.Op == syntax.InstCapture:
			s.op = syntax.InstNop
		}
		p.steps[i] = s
	}
	seen := make([]bool, len(p.steps))
	for i := range p.steps {
		clear(seen)
		p.findFirst(uint32(i), &p.steps[i].first, seen)
	}
	return p, nil
}

func setOf(inst syntax.Inst) *chars.Set {
	if len(inst.Rune) > 1 {
		return chars.NewSet(inst.Rune)
	}
	r := inst.Rune[0]
	ranges := []rune{r, r}
	if syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			ranges = append(ranges, other, other)
		}
	}
	slices.Sort(ranges)
	return chars.NewSet(ranges)
}

func (p *Pattern) findFirst(at uint32, first *[utf8.RuneSelf]bool, seen []bool) {
	if seen[at] {
		return
	}
	seen[at] = true
	switch s := &p.steps[at]; s.op {
	case syntax.InstRune, syntax.InstMatch:
		for r := range first {
			first[r] = first[r] || s.op == syntax.InstMatch || s.set.Has(rune(r))
		}
	case syntax.InstAlt:
		p.findFirst(s.other, first, seen)
		fallthrough
	default:
		p.findFirst(s.next, first, seen)
	}
}

// Each calls found with each match in text, which is valid UTF-8, from left to right.
func (p *Pattern) Each(text string, found func(start, end int)) {
	s := search{Pattern: p, text: text, tried: make([]byte, (len(text)+1)*p.choices/8+1)}
	for start, last := 0, -1; start <= len(text); {
		end := s.match(start)
		if end >= 0 {
			// Every choice that was tried past the end failed, and would again. Those at the end may not have.
			for bit := end * p.choices; bit < (end+1)*p.choices; bit++ {
				s.tried[bit/8] &^= 1 << (bit % 8)
			}
			if end != last {
				found(start, end)
			}
			last = end
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		start = max(end, start+max(size, 1))
	}
}

type search struct {
	*Pattern
	text    string
	tried   []byte // a bit for each choice at each place
	pending []branch
}

type branch struct {
	step uint32
	at   int
}

// match returns the end of the match that starts at start, or -1.
func (s *search) match(start int) int {
	s.pending = append(s.pending[:0], branch{s.start, start})
	for len(s.pending) > 0 {
		b := s.pending[len(s.pending)-1]
		s.pending = s.pending[:len(s.pending)-1]
		if end := s.follow(&s.steps[b.step], b.at); end >= 0 {
			return end
		}
	}
	return -1
}

// follow takes the first branch of each choice, and leaves the second pending.
func (s *search) follow(here *step, at int) int {
	for {
		next := &s.steps[here.next]
		switch here.op {
		case syntax.InstMatch:
			return at
		case syntax.InstFail:
			return -1
		case syntax.InstAlt:
			bit := uint(at*s.choices + here.choice)
			if s.tried[bit/8]&(1<<(bit%8)) != 0 {
				return -1
			}
			s.tried[bit/8] |= 1 << (bit % 8)
			if other := &s.steps[here.other]; !s.mayMatch(next, at) {
				next = other
			} else if s.mayMatch(other, at) {
				s.pending = append(s.pending, branch{here.other, at})
			}
		case syntax.InstRune:
			r, size := utf8.DecodeRuneInString(s.text[at:])
			if size == 0 || !here.set.Has(r) {
				return -1
			}
			at += size
		case syntax.InstCapture:
			r, size := utf8.DecodeRuneInString(s.text[at:])
			if (size > 0 && here.set.Has(r)) == here.negated {
				return -1
			}
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(here.other)&^syntax.EmptyOpContext(s.byteAt(at-1), s.byteAt(at)) != 0 {
				return -1
			}
		}
		here = next
	}
}

func (s *search) mayMatch(from *step, at int) bool {
	return at == len(s.text) || s.text[at] >= utf8.RuneSelf || from.first[s.text[at]]
}

func (s *search) byteAt(i int) rune {
	if i < 0 || i >= len(s.text) {
		return -1
	}
	return rune(s.text[i])
}
