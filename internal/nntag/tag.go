// Package nntag reads the nn struct tag. The run-time walker and the strutvet
// analyzer both use it, so they accept the same tags and refuse the rest in
// the same words.
package nntag

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Role is the first word of a tag.
type Role string

// The roles. None is that of an untagged field and of `nn:",optional"`.
const (
	None   Role = ""
	Param  Role = "param"
	Buffer Role = "buffer"
	Ignore Role = "ignore"
)

// A Tag is a parsed nn tag. The zero Tag is that of an untagged field.
type Tag struct {
	Role      Role
	Name      string
	Optional  bool
	Transient bool
	Inline    bool
}

// String returns the tag's value, as written between the quotes.
func (t Tag) String() string {
	text := string(t.Role)
	if t.Transient {
		text += ",transient"
	}
	if t.Inline {
		text += ",inline"
	}
	if t.Optional {
		text += ",optional"
	}
	if t.Name != "" {
		text += ",name=" + t.Name
	}
	return text
}

// A Mistake says what is wrong with a tag.
type Mistake struct {
	Message string
	// Fix is the tag that was probably meant, or nil if there is no telling.
	Fix *Tag
}

// entry also matches what reflect would pass over in silence: NN:"buffer",
// nn: "buffer", nn=buffer and nn:buffer.
var entry = regexp.MustCompile(`(?i)(^|\s|"[,;]?)(nn\s*[:=]\s*(?:"([^"]*)"?|'([^']*)'|(\S*)))`)

// Parse reads the nn entry of a whole struct tag. With a mistake it returns
// its best guess at the tag.
func Parse(structTag string) (Tag, *Mistake) {
	if structTag == "" {
		return Tag{}, nil
	}
	value, ok := reflect.StructTag(structTag).Lookup("nn")
	if !ok {
		match := entry.FindStringSubmatch(structTag)
		if match == nil || wellFormedWithoutNN(structTag) {
			return Tag{}, nil
		}
		tag, mistake := parseValue(match[3] + match[4] + match[5])
		message := fmt.Sprintf("malformed tag %#q", structTag)
		if mistake != nil && mistake.Fix == nil {
			return tag, &Mistake{Message: message + `; write it as nn:"..."`}
		}
		return tag, suggest(message, tag)
	}
	if nnKeys(structTag) > 1 {
		return Tag{}, &Mistake{Message: fmt.Sprintf("tag %#q has nn twice; "+
			"join the values with a comma", structTag)}
	}
	return parseValue(value)
}

// pair is one well-formed entry of a struct tag.
var pair = regexp.MustCompile(`(\w+):"(?:[^"\\]|\\.)*"`)

func nnKeys(structTag string) (count int) {
	for _, match := range pair.FindAllStringSubmatch(structTag, -1) {
		if strings.EqualFold(match[1], "nn") {
			count++
		}
	}
	return count
}

// wellFormedWithoutNN tells a tag such as help:"nn: a network" from a broken one.
func wellFormedWithoutNN(structTag string) bool {
	return nnKeys(structTag) == 0 && strings.TrimSpace(pair.ReplaceAllString(structTag, "")) == ""
}

// Rewrite returns structTag with its nn entry, however mangled, replaced by
// tag. It adds the entry if there is none, and drops it for the zero Tag.
func Rewrite(structTag string, tag Tag) string {
	rest := structTag
	if at := entry.FindStringSubmatchIndex(structTag); at != nil && !wellFormedWithoutNN(structTag) {
		rest = strings.TrimRight(structTag[:at[4]], " ,;") + structTag[at[5]:]
	}
	if tag != (Tag{}) {
		rest += fmt.Sprintf(" nn:%q", tag)
	}
	return strings.TrimSpace(rest)
}

func parseValue(value string) (Tag, *Mistake) {
	var tag Tag
	var problems []string
	fixable := true
	for i, word := range strings.Split(value, ",") {
		if i == 0 && word == "" {
			continue
		}
		meant, known := nearestWord(word)
		isRole := slices.Contains([]Role{Param, Buffer, Ignore}, Role(meant))
		switch {
		case word == "":
			problems = append(problems, "a stray comma")
			continue
		case !known:
			problems = append(problems, fmt.Sprintf("unknown word %q", word))
			fixable = false
			continue
		case meant != word:
			problems = append(problems, fmt.Sprintf("unknown word %q", word))
		case isRole && i > 0 && tag.Role == None:
			problems = append(problems, word+" must come first")
		case !isRole && i == 0 && !strings.HasPrefix(word, "name="):
			problems = append(problems, "the option "+word+" must follow a comma")
		}
		if problem := tag.add(meant); problem != "" {
			problems = append(problems, problem)
			fixable = false
		}
	}
	if problem := tag.contradiction(); problem != "" {
		problems = append(problems, problem)
		fixable = false
	}
	if problems == nil {
		return tag, nil
	}
	message := fmt.Sprintf("bad tag nn:%q: %s", value, strings.Join(problems, ", "))
	if !fixable {
		return tag, &Mistake{Message: message +
			"; a tag is param, buffer, ignore or nothing, then any of ,optional ,transient ,inline ,name=key"}
	}
	return tag, suggest(message, tag)
}

func suggest(message string, fix Tag) *Mistake {
	if fix == (Tag{}) {
		return &Mistake{Message: message + "; remove the tag", Fix: &fix}
	}
	return &Mistake{Message: fmt.Sprintf("%s; did you mean nn:%q?", message, fix), Fix: &fix}
}

// add takes in one correctly spelt word, or says why it cannot.
func (t *Tag) add(word string) (problem string) {
	before := *t
	name, isName := strings.CutPrefix(word, "name=")
	switch {
	case isName && t.Name != "":
		return "two names"
	case isName && !validName(name):
		return fmt.Sprintf("%q cannot be a key", name)
	case isName:
		t.Name = name
	case word == "optional":
		t.Optional = true
	case word == "transient":
		t.Transient = true
	case word == "inline":
		t.Inline = true
	case t.Role != None && t.Role != Role(word):
		return fmt.Sprintf("both %s and %s", t.Role, word)
	default:
		t.Role = Role(word)
	}
	if *t == before {
		return word + " twice"
	}
	return ""
}

func validName(name string) bool {
	blank := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }
	return !slices.Contains(strings.Split(name, "."), "") && !strings.ContainsFunc(name, blank)
}

func (t Tag) contradiction() string {
	switch {
	case t.Role == Ignore && t != Tag{Role: Ignore}:
		return "ignore takes no options"
	case t.Transient && t.Role != Buffer:
		return "only a buffer can be transient"
	case t.Inline && t.Name != "":
		return "an inline field has no name"
	}
	return ""
}
