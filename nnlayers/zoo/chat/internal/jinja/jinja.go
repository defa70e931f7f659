// Package jinja runs chat templates as transformers' sandboxed Jinja does.
//
// It is written here because no library bounds a template's work, or tells which bytes of the
// output came from a message. Parsing turns a template into closures. Inside the package a fault
// panics with a failure, which Parse and Render return as an error.
package jinja

import (
	"fmt"
	"time"
)

// Work is counted in bytes that are read or made, so that one budget bounds both time and memory.
const (
	stepWork     = 32 // for an expression, a statement or an item of a list
	baseWork     = 128 << 20
	workPerInput = 256 // a long chat may take longer, up to mostWork
	mostWork     = 512 << 20

	longestTemplate = 1 << 20
	longestText     = 32 << 20
	deepest         = 500
)

// A Template is safe to use from several goroutines.
type Template struct {
	body statement
	// MarksGeneration reports whether the template has a generation block.
	MarksGeneration bool
}

// Parse reads a template, with trim_blocks and lstrip_blocks on.
func Parse(source string) (t *Template, err error) {
	if len(source) > longestTemplate {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", longestTemplate)
	}
	p := &parser{}
	defer catch(&err, &p.line)
	p.tokens = lex(source, &p.line)
	body, _ := p.block()
	return &Template{body: body, MarksGeneration: p.marksGeneration}, nil
}

// Render runs the template on the variables. strftime_now tells the time now.
func (t *Template) Render(variables map[string]Value, now time.Time) (text Text, err error) {
	r := &run{now: now, workLeft: baseWork}
	defer catch(&err, &r.line)
	for _, v := range variables {
		r.workLeft = min(r.workLeft+workPerInput*min(weight(v), mostWork/workPerInput), mostWork)
	}
	given := &scope{run: r, names: variables, parent: &scope{names: globals}}
	return given.capture(t.body), nil
}

// A run is the state of one call of Render.
type run struct {
	now         time.Time
	out         *builder
	line, depth int
	workLeft    int
}

func (r *run) spend(work int) {
	if r.workLeft -= work; r.workLeft < 0 {
		fail("it takes more steps than the limit allows")
	}
}

// enter starts a step that may have others inside it, and leave ends it.
func (r *run) enter() {
	r.spend(stepWork)
	if r.depth++; r.depth > deepest {
		fail("it nests deeper than the limit of %d", deepest)
	}
}

func (r *run) leave() { r.depth-- }

// A scope holds the names of a template, a macro's call or one turn of a loop.
type scope struct {
	*run
	names  map[string]Value
	parent *scope
}

func (s *scope) inner() *scope { return &scope{run: s.run, parent: s} }

func (s *scope) set(name string, v Value) {
	s.spend(2*stepWork + len(name))
	if s.names == nil {
		s.names = map[string]Value{}
	}
	s.names[name] = v
}

func (s *scope) lookup(name string) Value {
	for at := s; at != nil; at = at.parent {
		s.spend(len(name))
		if v, ok := at.names[name]; ok {
			return v
		}
	}
	return undefined(name)
}

// capture returns what body writes in a scope of its own.
func (s *scope) capture(body statement) Text {
	outer, own := s.out, s.builder()
	s.out = own
	body(s.inner())
	s.out = outer
	return own.text()
}

type failure string

func fail(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func catch(err *error, line *int) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("line %d: %.500s", *line, string(cause))
	default:
		panic(cause)
	}
}
