package jinja

import "slices"

// A statement writes to its scope's output, and says how a loop around it goes on.
type statement func(s *scope) flow

type flow int

const (
	onward flow = iota
	breakLoop
	continueLoop
)

type parser struct {
	tokens          []token // those that are left; the last is always the end
	line, depth     int
	inLoop          bool
	marksGeneration bool
}

func (p *parser) next() token {
	t := p.tokens[0]
	if p.line = t.line; t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// at reports whether the next tokens are these names or symbols.
func (p *parser) at(words ...string) bool {
	for i, word := range words {
		if t := p.tokens[i]; t.text != word || t.kind != nameToken && t.kind != symbolToken {
			return false
		}
	}
	return true
}

func (p *parser) accept(words ...string) bool {
	if !p.at(words...) {
		return false
	}
	for range words {
		p.next()
	}
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		fail("expected %q, not %.40q", word, p.next().text)
	}
}

func (p *parser) name() string {
	t := p.next()
	if t.kind != nameToken {
		fail("expected a name, not %.40q", t.text)
	}
	return t.text
}

// descend counts one level of nesting, until its result is called.
func (p *parser) descend() (ascend func()) {
	if p.depth++; p.depth > deepest {
		fail("it nests deeper than the limit of %d", deepest)
	}
	return func() { p.depth-- }
}

// block parses statements up to a tag that is named in ends, and returns that name. With no ends,
// it parses the whole template.
func (p *parser) block(ends ...string) (body statement, end string) {
	defer p.descend()()
	var statements []statement
	var lines []int
	for end == "" {
		var parsed statement
		t := p.next()
		switch {
		case t.kind == endToken && len(ends) > 0:
			fail("%s is missing", ends[len(ends)-1])
		case t.kind == endToken:
			end = t.text
		case t.kind == dataToken && t.text == "":
		case t.kind == dataToken:
			parsed = output(constant(Plain(t.text)))
		case t.text == "{{":
			parsed = output(p.tuple(p.expression))
			p.expect("}}")
		case slices.ContainsFunc(ends, func(name string) bool { return p.at(name) }):
			end = p.name()
		default:
			parsed = p.statement(p.name())
			p.expect("%}")
		}
		if parsed != nil {
			statements, lines = append(statements, parsed), append(lines, t.line)
		}
	}
	return func(s *scope) flow {
		s.enter()
		defer s.leave()
		for i, execute := range statements {
			s.line = lines[i]
			if f := execute(s); f != onward {
				return f
			}
		}
		return onward
	}, end
}

// body parses the end of a tag, and the block after it.
func (p *parser) body(inLoop bool, ends ...string) (body statement, end string) {
	p.accept(":")
	p.expect("%}")
	defer func(outer bool) { p.inLoop = outer }(p.inLoop)
	p.inLoop = inLoop
	return p.block(ends...)
}

// captured parses a body as an expression for what it writes.
func (p *parser) captured(end string) expression {
	body, _ := p.body(false, end)
	return func(s *scope) Value { return s.capture(body) }
}

func output(value expression) statement {
	return func(s *scope) flow {
		text := s.str(s.eval(value))
		s.out.write(text)
		return onward
	}
}

// statement parses the rest of a statement, but for its last %}.
func (p *parser) statement(keyword string) statement {
	switch keyword {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "macro":
		return p.macroStatement()
	case "filter":
		return output(p.filteredBlock("endfilter", p.filter()))
	case "generation":
		p.marksGeneration = true
		text := p.captured("endgeneration")
		return output(func(s *scope) Value { return s.str(s.eval(text)).with(Generated) })
	case "break", "continue":
		if !p.inLoop {
			fail("%s is outside a loop", keyword)
		}
		if keyword == "break" {
			return func(*scope) flow { return breakLoop }
		}
		return func(*scope) flow { return continueLoop }
	}
	fail("the tag %.40q is out of place or not supported", keyword)
	return nil
}

func (p *parser) ifStatement() statement {
	var conditions []expression
	var bodies []statement
	for end := "elif"; end != "endif"; {
		condition, ends := constant(Bool(true)), []string{"endif"}
		if end == "elif" {
			condition, ends = p.tuple(p.or), []string{"elif", "else", "endif"}
		}
		var body statement
		body, end = p.body(p.inLoop, ends...)
		conditions, bodies = append(conditions, condition), append(bodies, body)
	}
	return func(s *scope) flow {
		for i, condition := range conditions {
			if truth(s.eval(condition)) {
				return bodies[i](s)
			}
		}
		return onward
	}
}

func (p *parser) forStatement() statement {
	assign := p.target()
	p.expect("in")
	sequence := p.tuple(p.or)
	var condition expression
	if p.accept("if") {
		condition = p.expression()
	}
	var otherwise statement
	body, end := p.body(true, "else", "endfor")
	if end == "else" {
		otherwise, _ = p.body(p.inLoop, "endfor")
	}
	return func(s *scope) flow {
		turn := func(item Value) *scope {
			inner := s.inner()
			assign(inner, item)
			return inner
		}
		items := s.items(s.eval(sequence))
		if condition != nil {
			fails := func(item Value) bool { return !truth(turn(item).eval(condition)) }
			items = slices.DeleteFunc(slices.Clone(items), fails)
		}
		finishedOne := false
		for i, item := range items {
			inner := turn(item)
			inner.set("loop", &loop{items, i})
			f := body(inner)
			if f == breakLoop {
				break
			}
			finishedOne = finishedOne || f == onward
		}
		if otherwise != nil && !finishedOne {
			return otherwise(s.inner())
		}
		return onward
	}
}

// A target is the left side of an assignment.
type target func(s *scope, v Value)

func (p *parser) target() target {
	targets := []target{p.singleTarget()}
	for p.accept(",") {
		targets = append(targets, p.singleTarget())
	}
	if len(targets) == 1 {
		return targets[0]
	}
	return func(s *scope, v Value) {
		items := s.items(v)
		if len(items) != len(targets) {
			fail("cannot unpack %d values into %d names", len(items), len(targets))
		}
		for i, assign := range targets {
			assign(s, items[i])
		}
	}
}

func (p *parser) singleTarget() target {
	defer p.descend()()
	if p.accept("(") {
		inner := p.target()
		p.expect(")")
		return inner
	}
	name := p.name()
	if p.accept(".") {
		field := Plain(p.name())
		return func(s *scope, v Value) { s.put(&as[*namespace](s.lookup(name)).dict, field, v) }
	}
	return func(s *scope, v Value) { s.set(name, v) }
}

func (p *parser) setStatement() statement {
	assign := p.target()
	var value expression
	if p.accept("=") {
		value = p.tuple(p.expression)
	} else {
		value = p.filteredBlock("endset")
	}
	return func(s *scope) flow {
		assign(s, s.eval(value))
		return onward
	}
}

// filteredBlock parses any further filters of a tag, and the body to which they all apply.
func (p *parser) filteredBlock(end string, chain ...suffix) expression {
	for p.accept("|") {
		chain = append(chain, p.filter())
	}
	return chained(p.captured(end), chain)
}

func (p *parser) macroStatement() statement {
	name := p.name()
	var parameters []string
	var defaults []expression
	p.expect("(")
	p.separated(")", func() {
		parameter := p.name()
		value := constant(undefined(parameter))
		if p.accept("=") {
			value = p.expression()
		}
		parameters, defaults = append(parameters, parameter), append(defaults, value)
	})
	body := p.captured("endmacro")
	return func(s *scope) flow {
		s.set(name, function(func(c call) Value {
			inner := s.inner()
			for i, v := range c.bind(parameters...) {
				if v == nil {
					v = inner.eval(defaults[i])
				}
				inner.set(parameters[i], v)
			}
			return inner.eval(body)
		}))
		return onward
	}
}
