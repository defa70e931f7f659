package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/strut/strut/state"
)

// Load reads the tokenizer in a model's folder, as transformers' AutoTokenizer does. The folder
// needs tokenizer.json, or vocab.txt, or vocab.json and merges.txt. What cannot be followed exactly
// is an error that names it.
func Load(folder fs.FS) (*Tokenizer, error) {
	c, err := readConfig(folder)
	if err != nil {
		return nil, err
	}
	var d description
	described, err := readJSON(folder, "tokenizer.json", &d)
	if err != nil {
		return nil, err
	}
	var vocab *vocabulary
	var scores []string
	if described {
		if vocab, scores, err = readVocabulary(d.Model.Vocab); err != nil {
			err = locateFault(folder, d.Model, err)
		}
	} else {
		vocab, err = readPlainFiles(folder, &d, c)
	}
	if err != nil {
		return nil, err
	}
	class, ok := classes[c.Class]
	if !ok {
		return nil, fmt.Errorf("%w; to follow tokenizer.json as it is, change it to %q",
			unsupported("tokenizer_class", c.Class), asWritten)
	}
	if c.Added == nil {
		if err := c.readOlderFiles(folder, &d); err != nil {
			return nil, err
		}
	}
	if !described && class.frame == nil {
		class.frame = frameAsConfigured
	}
	return assemble(&d, c, class, vocab, scores)
}

// locateFault reads a faulty vocabulary again, the slow way, to find the line of the fault.
func locateFault(folder fs.FS, d modelDescription, fault error) error {
	var typed struct {
		Model struct{ Vocab map[string]int32 }
	}
	if _, err := readJSON(folder, "tokenizer.json", &typed); err != nil && d.kind() != "Unigram" {
		return err
	}
	return fmt.Errorf("tokenizer.json: %w", fault)
}

// readPlainFiles reads vocab.txt, or vocab.json and merges.txt.
func readPlainFiles(folder fs.FS, d *description, c *config) (*vocabulary, error) {
	lines, err := readText(folder, "vocab.txt")
	if err != nil {
		return nil, err
	}
	if lines != nil {
		if c.Class == asWritten {
			c.Class = "BertTokenizer"
		}
		var b vocabularyBuilder
		for line := range eachLine(lines) {
			b.add(strings.TrimRightFunc(line, unicode.IsSpace), int32(len(b.entries)))
		}
		return b.build()
	}
	hasVocab, err := readJSON(folder, "vocab.json", &d.Model.Vocab)
	if err != nil {
		return nil, err
	}
	if lines, err = readText(folder, "merges.txt"); err != nil {
		return nil, err
	}
	if !hasVocab || lines == nil {
		return nil, fmt.Errorf("there is no tokenizer.json, vocab.txt, or vocab.json with merges.txt: %w",
			fs.ErrNotExist)
	}
	if len(lines) == 0 {
		return nil, errors.New("merges.txt is empty")
	}
	if c.Class == asWritten {
		c.Class = "GPT2Tokenizer"
	}
	var merges []string
	for line := range eachLine(lines) {
		if line = strings.Trim(line, " \t\r\n"); line != "" && !strings.HasPrefix(line, "#version") {
			merges = append(merges, line)
		}
	}
	if d.Model.Merges, err = json.Marshal(merges); err != nil {
		return nil, err
	}
	vocab, _, err := readVocabulary(d.Model.Vocab)
	return vocab, err
}

// eachLine also takes a file whose lines all end in a bare carriage return.
func eachLine(data []byte) iter.Seq[string] {
	if !bytes.ContainsRune(data, '\n') {
		return strings.Lines(strings.ReplaceAll(string(data), "\r", "\n"))
	}
	return strings.Lines(string(data))
}

func assemble(d *description, c *config, class class, vocab *vocabulary, scores []string) (*Tokenizer, error) {
	for role, content := range class.roles {
		c.setDefaultRole(role, content)
	}
	c.setDefaultRole(PAD, d.Padding.Token)
	if class.describe != nil {
		class.describe(d, c)
		d.AddedTokens = nil
	}
	if err := d.checkGrowth(); err != nil {
		return nil, err
	}
	t := &Tokenizer{
		vocab: vocab, cache: new(wordCache), padType: d.Padding.Type, specialAsText: c.SpecialAsText,
		whisper: c.Class == "WhisperTokenizer", chatTemplates: c.ChatTemplate,
		givesTypes: c.givesTypes(),
	}
	t.addTokens(d.AddedTokens, c)
	if length := valueOr(c.MaxLength, c.OldMaxLength); length > 0 && length <= math.MaxInt32 {
		t.maxLength = int(length)
	}
	usualPadding := "right"
	if class.padLeft {
		usualPadding = "left"
	}
	var faults [7]error
	t.padSide, faults[0] = parseSide(cmp.Or(c.PaddingSide, d.Padding.Direction, usualPadding))
	t.cutSide, faults[1] = parseSide(cmp.Or(c.TruncationSide, d.Truncation.Direction, "right"))
	t.normalize, faults[2] = newNormalizer(d.Normalizer)
	t.split, t.byteLevel, faults[3] = newPreTokenizer(d.PreTokenizer)
	t.model, faults[4] = newModel(d.Model, vocab, scores)
	t.decoders, faults[5] = newDecoders(d.Decoder)
	if class.frame != nil {
		t.framing, faults[6] = class.frame(t, c)
	} else {
		t.framing, faults[6] = newFraming(d.PostProcessor)
	}
	if err := cmp.Or(faults[:]...); err != nil {
		return nil, err
	}
	t.added.index(t.normalize)
	if c.CleanUp && (d.Model.kind() != "BPE" || c.CleanUpBPE) {
		for _, rule := range tidying {
			t.decoders = append(t.decoders, replacing(rule[0], rule[1]))
		}
	}
	return t, nil
}

// addTokens adds those of tokenizer.json, then those of the config, then its other special tokens.
func (t *Tokenizer) addTokens(written []addedToken, c *config) {
	t.added.byContent, t.added.byID, t.roles = map[string]int{}, map[int64]int{}, map[Role]int64{}
	for _, token := range written {
		t.added.add(token, t.vocab)
	}
	for _, id := range slices.Sorted(maps.Keys(c.Added)) {
		token := c.Added[id]
		token.Special = token.Special || c.hasRole(token.Content)
		t.added.add(token, t.vocab)
	}
	var special []addedToken
	for _, role := range c.roleOrder {
		special = append(special, c.roles[role])
	}
	for _, token := range append(special, c.extra...) {
		if c.Class == "Qwen2Tokenizer" { // it adds them all again, without their flags
			t.added.add(bareToken(token.Content), t.vocab)
		} else if t.added.withContent(token.Content) == nil {
			token.Special = true
			t.added.add(token, t.vocab)
		}
	}
	for role, token := range c.roles {
		if added := t.added.withContent(token.Content); added != nil {
			t.roles[role] = int64(added.ID)
		}
	}
}

func parseSide(name string) (Side, error) {
	switch strings.ToLower(name) {
	case "left":
		return Left, nil
	case "right":
		return Right, nil
	}
	return 0, unsupported("side for padding or truncation", name)
}

// readText returns a file without its byte order mark, or nil if there is no such file.
func readText(folder fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(folder, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case len(data) > math.MaxInt32:
		return nil, fmt.Errorf("%s is larger than 2 GiB", name)
	case !utf8.Valid(data):
		return nil, fmt.Errorf("%s is not UTF-8; save it in that encoding", name)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

// readJSON fills each target from a file, if there is such a file.
func readJSON(folder fs.FS, name string, targets ...any) (found bool, err error) {
	data, err := readText(folder, name)
	if data == nil {
		return false, err
	}
	for _, target := range targets {
		if err := state.DecodeJSON(data, target); err != nil {
			return true, fmt.Errorf("%s: %w", name, err)
		}
	}
	return true, nil
}
