package jinja

import (
	"regexp"
	"strconv"
	"strings"
)

type tokenKind int

const (
	endToken  tokenKind = iota
	dataToken           // text outside tags
	nameToken
	numberToken
	stringToken
	symbolToken // an operator, a bracket, or one of {{ }} {% %}
)

type token struct {
	kind tokenKind
	text string
	line int
}

var (
	tagStart = regexp.MustCompile(`\{[{%#][-+]?`)
	tagEnds  = map[string]*regexp.Regexp{
		"{{": regexp.MustCompile(`^(-?)\}\}`),
		"{%": regexp.MustCompile(`^([-+]?)%\}`),
		"{#": regexp.MustCompile(`([-+]?)#\}`),
	}
	rawStart = regexp.MustCompile(`^\s*raw\s*(-?)%\}`)
	rawEnd   = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
	patterns = map[tokenKind]*regexp.Regexp{
		nameToken:   regexp.MustCompile(`^[\pL_][\pL\pN_]*`),
		numberToken: regexp.MustCompile(`^\d+(_\d+)*(\.\d+)?([eE][-+]?\d+)?`),
		stringToken: regexp.MustCompile(`(?s)^("([^"\\]|\\.)*"|'([^'\\]|\\.)*')`),
		symbolToken: regexp.MustCompile(`^(//|\*\*|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`),
	}
	escape = regexp.MustCompile(
		`(?s)\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-7]{1,3}|.)`)
)

type lexer struct {
	rest      string
	tokens    []token
	line      *int
	lineStart bool // rest is at the start of a line
}

// lex splits a template into tokens, and keeps line at the place that it has reached.
func lex(source string, line *int) []token {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	l := lexer{rest: strings.TrimSuffix(source, "\n"), line: line, lineStart: true}
	*line = 1
	for {
		at := tagStart.FindStringIndex(l.rest)
		if at == nil {
			l.emit(dataToken, l.rest)
			l.emit(endToken, "the end")
			return l.tokens
		}
		data, opening := l.take(at[0]), l.take(2)
		l.data(data, l.take(at[1]-at[0]-2), opening != "{{")
		switch raw := rawStart.FindStringSubmatch(l.rest); {
		case opening == "{#":
			_, signs := l.until(tagEnds[opening], "a comment")
			l.afterTag(signs[0], true)
		case opening == "{%" && raw != nil:
			l.take(len(raw[0]))
			l.afterTag(raw[1], false)
			data, signs := l.until(rawEnd, "a raw block")
			l.data(data, signs[0], true)
			l.afterTag(signs[1], true)
		default:
			l.tag(opening)
		}
	}
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind, text, *l.line})
}

func (l *lexer) take(n int) (taken string) {
	taken, l.rest = l.rest[:n], l.rest[n:]
	*l.line += strings.Count(taken, "\n")
	return taken
}

func (l *lexer) skipSpace() { l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace))) }

// until takes the text before end, and end itself, whose groups it returns.
func (l *lexer) until(end *regexp.Regexp, what string) (before string, groups []string) {
	at := end.FindStringIndex(l.rest)
	if at == nil {
		fail("%s has no end", what)
	}
	return l.take(at[0]), end.FindStringSubmatch(l.take(at[1] - at[0]))[1:]
}

// data emits the text before a tag, less the space that the tag's sign or lstrip_blocks removes.
func (l *lexer) data(text, sign string, isBlock bool) {
	lastLine := strings.LastIndexByte(text, '\n') + 1
	isIndent := (lastLine > 0 || l.lineStart) && strings.TrimFunc(text[lastLine:], isSpace) == ""
	if sign == "-" {
		text = strings.TrimRightFunc(text, isSpace)
	} else if sign == "" && isBlock && isIndent {
		text = text[:lastLine]
	}
	l.emit(dataToken, text)
}

// afterTag skips the space that a tag's sign or trim_blocks removes.
func (l *lexer) afterTag(sign string, isBlock bool) {
	l.lineStart = sign == "" && isBlock && strings.HasPrefix(l.rest, "\n")
	if sign == "-" {
		l.skipSpace()
	} else if l.lineStart {
		l.take(1)
	}
}

func (l *lexer) tag(opening string) {
	l.emit(symbolToken, opening)
	for braces := 0; ; { // inside a dict, }} does not end the tag
		l.skipSpace()
		if end := tagEnds[opening].FindStringSubmatch(l.rest); end != nil && braces == 0 {
			l.emit(symbolToken, l.take(len(end[0]))[len(end[1]):])
			l.afterTag(end[1], opening == "{%")
			return
		}
		kind, text := l.word()
		l.emit(kind, text)
		switch text {
		case "{":
			braces++
		case "}":
			braces--
		}
	}
}

func (l *lexer) word() (tokenKind, string) {
	for kind := nameToken; kind <= symbolToken; kind++ {
		if text := patterns[kind].FindString(l.rest); text != "" {
			return kind, l.take(len(text))
		}
	}
	if l.rest == "" {
		fail("a tag has no end")
	}
	fail("unexpected %.10q", l.rest)
	return endToken, ""
}

// unquote returns the value of a string token.
func unquote(quoted string) string {
	return escape.ReplaceAllStringFunc(quoted[1:len(quoted)-1], func(sequence string) string {
		switch body := sequence[1:]; {
		case body == "\n":
			return ""
		case body == "'":
			return body
		case '0' <= body[0] && body[0] <= '7':
			code, _ := strconv.ParseInt(body, 8, 32)
			return string(rune(code))
		}
		if c, _, _, err := strconv.UnquoteChar(sequence, '"'); err == nil {
			return string(c)
		}
		return sequence
	})
}
