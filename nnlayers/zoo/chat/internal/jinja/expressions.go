package jinja

import "slices"

type expression func(s *scope) Value

// A suffix is what follows an operand: an index, a call, a filter, or an operator and its right side.
type suffix func(s *scope, operand Value) Value

func (s *scope) eval(e expression) Value {
	s.enter()
	defer s.leave()
	return e(s)
}

func (s *scope) evalAll(expressions []expression) []Value {
	values := make([]Value, len(expressions))
	for i, e := range expressions {
		values[i] = s.eval(e)
	}
	return values
}

func constant(v Value) expression { return func(*scope) Value { return v } }

func chained(first expression, chain []suffix) expression {
	if len(chain) == 0 {
		return first
	}
	return func(s *scope) Value {
		v := s.eval(first)
		for _, apply := range chain {
			s.spend(stepWork)
			v = apply(s, v)
		}
		return v
	}
}

// separated parses items with commas between them, and the closing bracket.
func (p *parser) separated(closing string, item func()) {
	for !p.accept(closing) {
		if item(); !p.at(closing) {
			p.expect(",")
		}
	}
}

// tuple parses one item, or several with commas.
func (p *parser) tuple(item func() expression) expression {
	items := []expression{item()}
	if !p.at(",") {
		return items[0]
	}
	for p.accept(",") && !p.at(")") && !p.at("%}") && !p.at("}}") {
		items = append(items, item())
	}
	return func(s *scope) Value { return tuple(s.evalAll(items)...) }
}

// The functions from here to primary each parse what binds more tightly than the one before.

func (p *parser) expression() expression {
	defer p.descend()()
	value := p.or()
	for p.accept("if") {
		then, condition, otherwise := value, p.or(), constant(undefined("the missing else"))
		if p.accept("else") {
			otherwise = p.expression()
		}
		value = func(s *scope) Value {
			if truth(s.eval(condition)) {
				return s.eval(then)
			}
			return s.eval(otherwise)
		}
	}
	return value
}

func (p *parser) or() expression  { return p.logical("or", p.and) }
func (p *parser) and() expression { return p.logical("and", p.not) }

func (p *parser) logical(word string, operand func() expression) expression {
	first, chain := operand(), []suffix(nil)
	for p.accept(word) {
		right := operand()
		chain = append(chain, func(s *scope, left Value) Value {
			if truth(left) == (word == "or") {
				return left
			}
			return s.eval(right)
		})
	}
	return chained(first, chain)
}

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.descend()()
	operand := p.not()
	return func(s *scope) Value { return Bool(!truth(s.eval(operand))) }
}

func (p *parser) operator(among ...string) (operator string, found bool) {
	if !slices.ContainsFunc(among, func(word string) bool { return p.at(word) }) {
		return "", false
	}
	return p.next().text, true
}

func (p *parser) comparison() expression {
	first := p.arithmetic(0)
	var operators []string
	var operands []expression
	for {
		operator, found := p.operator("==", "!=", "<", "<=", ">", ">=", "in")
		if !found && p.accept("not", "in") {
			operator, found = "not in", true
		}
		if !found {
			break
		}
		operators, operands = append(operators, operator), append(operands, p.arithmetic(0))
	}
	if len(operators) == 0 {
		return first
	}
	return func(s *scope) Value { // a < b < c is a < b and b < c
		left := s.eval(first)
		for i, operator := range operators {
			right := s.eval(operands[i])
			if !s.compare(operator, left, right) {
				return Bool(false)
			}
			left = right
		}
		return Bool(true)
	}
}

var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) arithmetic(level int) expression {
	if level == len(precedence) {
		return p.filtered()
	}
	first, chain := p.arithmetic(level+1), []suffix(nil)
	for {
		operator, found := p.operator(precedence[level]...)
		if !found {
			return chained(first, chain)
		}
		right := p.arithmetic(level + 1)
		chain = append(chain, func(s *scope, left Value) Value {
			return s.binary(operator, left, s.eval(right))
		})
	}
}

func (p *parser) filtered() expression {
	first, chain := p.signed(), []suffix(nil)
	for {
		switch {
		case p.accept("|"):
			chain = append(chain, p.filter())
		case p.accept("is"):
			chain = append(chain, p.test())
		default:
			return chained(first, chain)
		}
	}
}

func (p *parser) signed() expression {
	defer p.descend()()
	sign, found := p.operator("-", "+")
	if !found {
		return p.postfixed()
	}
	operand := p.signed()
	return func(s *scope) Value { return s.binary(sign, integer(0), s.eval(operand)) }
}

func (p *parser) postfixed() expression {
	first, chain := p.primary(), []suffix(nil)
	for {
		switch {
		case p.accept("."):
			chain = append(chain, p.field())
		case p.accept("["):
			chain = append(chain, p.subscript())
		case p.at("("):
			arguments := p.arguments()
			chain = append(chain, func(s *scope, f Value) Value { return as[function](f)(arguments(s)) })
		default:
			return chained(first, chain)
		}
	}
}

var literals = map[string]Value{
	"true": Bool(true), "false": Bool(false), "none": none{},
	"True": Bool(true), "False": Bool(false), "None": none{},
}

func (p *parser) primary() expression {
	var items []expression
	switch t := p.next(); {
	case t.kind == nameToken && literals[t.text] != nil:
		return constant(literals[t.text])
	case t.kind == nameToken:
		return func(s *scope) Value { return s.lookup(t.text) }
	case t.kind == numberToken:
		return constant(parseNumber(t.text))
	case t.kind == stringToken:
		text := []byte(unquote(t.text))
		for p.tokens[0].kind == stringToken {
			text = append(text, unquote(p.next().text)...)
		}
		return constant(Plain(string(text)))
	case t.text == "(":
		if p.accept(")") {
			return constant(tuple())
		}
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case t.text == "[":
		p.separated("]", func() { items = append(items, p.expression()) })
		return func(s *scope) Value { return List(s.evalAll(items)...) }
	case t.text == "{":
		p.separated("}", func() {
			key := p.expression()
			p.expect(":")
			items = append(items, key, p.expression())
		})
		return func(s *scope) Value {
			d := &dict{}
			for pair := range slices.Chunk(s.evalAll(items), 2) {
				s.put(d, pair[0], pair[1])
			}
			return d
		}
	default:
		fail("unexpected %.40q", t.text)
		return nil
	}
}

func (p *parser) field() suffix {
	if p.tokens[0].kind == numberToken {
		index := parseNumber(p.next().text)
		return func(s *scope, v Value) Value { return s.item(v, index) }
	}
	name := p.name()
	return func(s *scope, v Value) Value { return s.attribute(v, name) }
}

// subscript parses an index or a slice, after its opening bracket.
func (p *parser) subscript() suffix {
	bounds := slices.Repeat([]expression{constant(none{})}, 3)
	colons := 0
	for {
		if !p.at(":") && (colons == 0 || !p.at("]")) {
			bounds[colons] = p.expression()
		}
		if colons == 2 || !p.accept(":") {
			break
		}
		colons++
	}
	p.expect("]")
	if colons == 0 {
		return func(s *scope, v Value) Value { return s.item(v, s.eval(bounds[0])) }
	}
	return func(s *scope, v Value) Value {
		return s.slice(v, s.eval(bounds[0]), s.eval(bounds[1]), s.eval(bounds[2]))
	}
}

// arguments parses those in parentheses, if there are any.
func (p *parser) arguments() func(s *scope) call {
	var positional, named []expression
	var names []string
	if p.accept("(") {
		p.separated(")", func() {
			if name := p.tokens[0].text; p.accept(name, "=") {
				names, named = append(names, name), append(named, p.expression())
			} else {
				positional = append(positional, p.expression())
			}
		})
	}
	return func(s *scope) call { return call{s.run, s.evalAll(positional), names, s.evalAll(named)} }
}

func (p *parser) filter() suffix {
	name, arguments := p.name(), p.arguments()
	return func(s *scope, v Value) Value { return arguments(s).filter(name, v) }
}

func (p *parser) test() suffix {
	negated, name := p.accept("not"), p.name()
	kind := p.tokens[0].kind
	isWord := kind == nameToken && !p.at("else") && !p.at("or") && !p.at("and")
	if isWord || kind == stringToken || kind == numberToken || p.at("[") || p.at("{") {
		argument := p.postfixed() // one argument needs no parentheses
		return func(s *scope, v Value) Value { return Bool(s.test(name, v, s.eval(argument)) != negated) }
	}
	arguments := p.arguments()
	return func(s *scope, v Value) Value {
		return Bool(s.test(name, v, arguments(s).positional...) != negated)
	}
}
