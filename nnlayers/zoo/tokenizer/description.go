package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/strut/strut/nnlayers/zoo/tokenizer/internal/pattern"
)

// A description is a tokenizer.json.
type description struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *stage
	PreTokenizer  *stage `json:"pre_tokenizer"`
	PostProcessor *stage `json:"post_processor"`
	Decoder       *stage
	Model         modelDescription
	Truncation    struct{ Direction string }
	Padding       struct {
		Direction string
		Token     string `json:"pad_token"`
		Type      int64  `json:"pad_type_id"`
	}
}

// A stage describes a normalizer, pre-tokenizer, post-processor or decoder. Its Type says which
// fields count. A pointer marks a setting whose default is not the zero value.
type stage struct {
	Type string

	Normalizers, Pretokenizers, Processors, Decoders []stage // Sequence

	CleanText    *bool  `json:"clean_text"` // BertNormalizer
	Chinese      *bool  `json:"handle_chinese_chars"`
	StripAccents *bool  `json:"strip_accents"`
	Lowercase    *bool  `json:"lowercase"`
	StripLeft    bool   `json:"strip_left"` // Strip, the normalizer
	StripRight   bool   `json:"strip_right"`
	Prepend      string `json:"prepend"`              // Prepend
	Charsmap     []byte `json:"precompiled_charsmap"` // Precompiled

	Pattern  textPattern // Replace, Split
	Content  string
	Behavior string
	Invert   bool

	PrefixSpace *bool  `json:"add_prefix_space"` // ByteLevel, Metaspace
	UseRegex    *bool  `json:"use_regex"`
	TrimOffsets *bool  `json:"trim_offsets"`
	Replacement string `json:"replacement"`
	Scheme      string `json:"prepend_scheme"`
	Split       *bool  `json:"split"`
	Individual  bool   `json:"individual_digits"` // Digits
	Delimiter   string `json:"delimiter"`         // CharDelimiterSplit

	Single, Pair  []templateItem                   // TemplateProcessing
	SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
	Cls, Sep      tokenAndID                       // BertProcessing, RobertaProcessing

	Prefix, Suffix string // WordPiece, BPEDecoder
	Cleanup        *bool
	Start, Stop    int // Strip, the decoder
}

// flatten returns the stages in order, with those of each Sequence in its place.
func (s *stage) flatten() []stage {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []stage{*s}
	}
	var all []stage
	for _, part := range slices.Concat(s.Normalizers, s.Pretokenizers, s.Processors, s.Decoders) {
		all = append(all, part.flatten()...)
	}
	return all
}

func sequence(stages ...stage) *stage { return &stage{Type: "Sequence", Processors: stages} }

// prependScheme says when Metaspace starts a text with its mark: always, never or first.
func (s stage) prependScheme() string {
	switch {
	case !valueOr(s.PrefixSpace, true):
		return "never"
	case s.Scheme == "":
		return "always"
	}
	return s.Scheme
}

func valueOr[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}

// tokenAndID is ["[CLS]", 101] in JSON.
type tokenAndID struct{ id int32 }

func (t *tokenAndID) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &[]any{new(string), &t.id}) != nil {
		return fmt.Errorf("the post-processor has %s in place of a token and its id", data)
	}
	return nil
}

type textPattern struct{ String, Regex string }

// A finder calls found with each match in text, from left to right.
type finder func(text string, found func(start, end int))

func (p textPattern) compile() (finder, error) {
	if p.String != "" {
		return findString(p.String), nil
	}
	if p.Regex == "" {
		return nil, errors.New("a pattern is empty")
	}
	compiled, err := pattern.Compile(p.Regex)
	if err != nil {
		return nil, err
	}
	return compiled.Each, nil
}

func findString(wanted string) finder {
	return func(text string, found func(start, end int)) {
		for at := 0; ; at += len(wanted) {
			i := strings.Index(text[at:], wanted)
			if i < 0 {
				return
			}
			at += i
			found(at, at+len(wanted))
		}
	}
}

// findChars matches one character at a time.
func findChars(wanted func(rune) bool) finder {
	return func(text string, found func(start, end int)) {
		for i, r := range text {
			if wanted(r) {
				found(i, i+utf8.RuneLen(r))
			}
		}
	}
}

func unsupported(kind, name string) error {
	return fmt.Errorf("the %s %q is not supported", kind, name)
}
