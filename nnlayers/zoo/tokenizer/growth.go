package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// mostGrowth is far above that of any published tokenizer, and keeps memory linear in a text.
const mostGrowth = 4096

func (d *description) checkGrowth() error {
	encoding := slices.Concat(d.Normalizer.flatten(), d.PreTokenizer.flatten())
	if max(growth(encoding), growth(d.Decoder.flatten())) > mostGrowth {
		return fmt.Errorf("the replacements in tokenizer.json could make a text more than %d times "+
			"as long", mostGrowth)
	}
	return nil
}

// growth bounds how many characters the stages' replacements make of one. Replacing a plain string
// multiplies only what has written that string's characters, so a list of unrelated rules is free.
func growth(stages []stage) float64 {
	worst, ofAny, ofChar := 1.0, 1.0, map[rune]float64{}
	for _, s := range stages {
		if s.Type != "Replace" || s.Pattern.String == "" {
			worst *= s.growth()
			ofAny = worst
			continue
		}
		before := ofAny
		for _, r := range s.Pattern.String {
			before = max(before, ofChar[r])
		}
		after := before * max(1, length(s.Content)/length(s.Pattern.String))
		for _, r := range s.Content {
			ofChar[r] = max(ofChar[r], after)
		}
		worst = max(worst, after)
	}
	return worst
}

func (s stage) growth() float64 {
	switch s.Type {
	case "Replace": // a regular expression may match between any two characters
		return 1 + length(s.Content)
	case "Prepend":
		return 1 + length(s.Prepend)
	case "Metaspace", "BPEDecoder":
		return 2
	case "Precompiled":
		longest := 1.0
		m, _ := readCharsmap(s.Charsmap) // a damaged one is refused when it is built
		for replacement := range strings.SplitSeq(m.replacements, "\x00") {
			longest = max(longest, length(replacement))
		}
		return longest
	}
	return 1
}

func length(text string) float64 { return float64(utf8.RuneCountInString(text)) }
