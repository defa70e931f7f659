package pattern

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/chars"
)

// Go's parser has no lookahead, so it travels as a group with one of these names.
const ahead, notAhead = "ahead", "notAhead"

// groups maps the openings that are understood to Go's spelling.
var groups = [][2]string{
	{"(?:", "(?:"}, {"(?i:", "(?i:"}, {"(?i)", "(?i)"},
	{"(?=", "(?P<" + ahead + ">"}, {"(?!", "(?P<" + notAhead + ">"},
}

// translate spells an Oniguruma pattern in Go's syntax, and refuses what would mean something else.
func translate(source string) (string, error) {
	var out strings.Builder
	out.WriteString("(?m)")
	inClass := false
	for rest := source; rest != ""; {
		read, written := rest[:1], rest[:1]
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			read, written = escape(rest, inClass)
		case inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&")),
			!inClass && strings.HasPrefix(rest, "{,"):
			written = ""
		case rest[0] == '[' || rest[0] == ']':
			inClass = rest[0] == '['
		case !inClass && strings.HasPrefix(rest, "(?"):
			written = ""
			for _, group := range groups {
				if strings.HasPrefix(rest, group[0]) {
					read, written = group[0], group[1]
				}
			}
		}
		if written == "" {
			return "", fmt.Errorf("the syntax at %.8q is not supported", rest)
		}
		out.WriteString(written)
		rest = rest[len(read):]
	}
	return out.String(), nil
}

// escape translates the escape that starts rest. It writes nothing for one that is not supported.
func escape(rest string, inClass bool) (read, written string) {
	read, letter := rest[:2], rune(rest[1])
	var table string
	switch unicode.ToLower(letter) {
	case 's':
		table = "space"
	case 'd':
		table = "Nd"
	case 'p':
		name, _, closed := strings.Cut(rest[2:], "}")
		if !closed || len(name) > len("{Lu") || !strings.HasPrefix(name, "{") {
			return read, ""
		}
		read, table = rest[:len(name)+3], name[1:]
	default:
		isSign := !unicode.IsLetter(letter) && !unicode.IsDigit(letter)
		if isSign || strings.ContainsRune("rntfvAz", letter) || strings.HasPrefix(rest, `\x{`) {
			return read, read
		}
	}
	ranges := chars.Ranges(table)
	if ranges == nil {
		return read, ""
	}
	if unicode.IsUpper(letter) {
		ranges = complement(ranges)
	}
	var class strings.Builder
	for pair := range slices.Chunk(ranges, 2) {
		fmt.Fprintf(&class, `\x{%x}-\x{%x}`, pair[0], pair[1])
	}
	if inClass {
		return read, class.String()
	}
	return read, "[" + class.String() + "]"
}

func complement(ranges []rune) []rune {
	gaps := []rune{0}
	for pair := range slices.Chunk(ranges, 2) {
		gaps = append(gaps, pair[0]-1, pair[1]+1)
	}
	return append(gaps, unicode.MaxRune)
}
