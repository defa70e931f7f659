package finetune

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/strut/strut/nnlayers/zoo/chat"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor/data/tables"
)

// defaultWindow is how many tokens of a plain text make an example.
const defaultWindow = 256

// A sequence is an example for a language model.
type sequence struct {
	ids     []int64
	counted []bool // the tokens that the model learns to write
	content digest
}

// targets are the counted tokens that have one before them.
func (s sequence) targets() (ids []int64) {
	for i := 1; i < len(s.ids); i++ {
		if s.counted[i] {
			ids = append(ids, s.ids[i])
		}
	}
	return ids
}

func (s sequence) example() example {
	return example{
		content: s.content, exact: digestOf("%v %v", s.ids, s.counted),
		tokens: len(s.ids), targets: len(s.targets()),
	}
}

func (j Job) readSequences(words *pretrained.Tokenizer, context int) ([]sequence, error) {
	limit, err := j.limit(context)
	if err != nil {
		return nil, err
	}
	if limit < 2 {
		return nil, fmt.Errorf("a max-length of %d leaves nothing to predict", limit)
	}
	documents, err := j.readDocuments()
	if err != nil {
		return nil, err
	}
	template, templateErr := chat.Load(words) // only chats need one
	var sequences []sequence
	var tooLong []int
	for _, d := range documents {
		if d.Text != "" {
			window := cmp.Or(j.MaxLength, min(defaultWindow, limit))
			sequences = append(sequences, windows(ended(words, words.Encode(d.Text)), window)...)
			continue
		}
		var s sequence
		switch {
		case len(d.Messages) == 0:
			s, err = completionSequence(words, d)
		case templateErr != nil:
			return nil, fmt.Errorf("%s: %w", j.Model, templateErr)
		default:
			s, err = chatSequence(template, d.Messages, j.started)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", j.Data, d.Line, err)
		}
		if len(s.ids) > limit {
			s.ids, s.counted, tooLong = s.ids[:limit], s.counted[:limit], append(tooLong, d.Line)
		}
		if j.Truncate && len(s.targets()) == 0 {
			return nil, fmt.Errorf("%s: line %d has no answer in its first %d tokens",
				j.Data, d.Line, limit)
		}
		sequences = append(sequences, s)
	}
	if len(sequences) == 0 {
		return nil, fmt.Errorf("%s has no text to learn from", j.Data)
	}
	return sequences, j.checkLengths(tooLong, limit)
}

func (j Job) readDocuments() ([]tables.Document, error) {
	if j.Columns.Label != "" || j.Columns.Pair != "" {
		return nil, fmt.Errorf("%s is a decoder, which takes no label or pair; "+
			"for a classifier, choose an encoder", j.Model)
	}
	extension := strings.ToLower(filepath.Ext(j.Data))
	if j.Columns.Text == "" && (extension == ".txt" || extension == ".md") {
		return readPlainText(j.Data)
	}
	table, err := j.readTable()
	if err != nil {
		return nil, err
	}
	documents, err := table.Documents(j.Columns.Text)
	if err != nil || j.Columns.Text != "" || len(documents) == 0 || documents[0].Text == "" {
		return documents, err
	}
	if labelled, err := table.Labelled(tables.Columns{}); err == nil {
		return nil, fmt.Errorf("%s is a decoder, and would ignore the labels in %q; for a classifier "+
			"choose an encoder, or name the column %q with --text to learn only the texts",
			j.Model, labelled.Columns.Label, labelled.Columns.Text)
	}
	return documents, nil
}

func readPlainText(path string) ([]tables.Document, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return nil, err
	}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s: the text is not UTF-8", path)
	}
	return []tables.Document{{Line: 1, Text: strings.ReplaceAll(string(text), "\r\n", "\n")}}, nil
}

// ended adds the end-of-text token, from which the model learns to stop.
func ended(words *pretrained.Tokenizer, ids []int64) []int64 {
	if end, ok := words.Special(tokenizer.EOS); ok && (len(ids) == 0 || ids[len(ids)-1] != end) {
		return append(ids, end)
	}
	return ids
}

// windows overlap by one token, so that each token but the first is predicted exactly once.
func windows(ids []int64, length int) []sequence {
	var all []sequence
	for start := 0; start < len(ids)-1; start += length - 1 {
		window := ids[start:min(start+length, len(ids))]
		counted := slices.Repeat([]bool{true}, len(window))
		all = append(all, sequence{window, counted, digestOf("%v", window)})
	}
	return all
}

// completionSequence counts the completion's tokens and not the prompt's.
func completionSequence(words *pretrained.Tokenizer, d tables.Document) (sequence, error) {
	whole, err := words.Tokenize(tokenizer.Text(d.Prompt+d.Completion), tokenizer.Options{})
	s := sequence{ids: ended(words, whole.IDs), content: textDigest(d.Prompt + "\n" + d.Completion)}
	inCompletion := false
	for i := range s.ids {
		inCompletion = inCompletion || i == len(whole.IDs) || whole.Offsets[i].End > len(d.Prompt)
		s.counted = append(s.counted, inCompletion)
	}
	if err == nil && len(s.targets()) == 0 {
		err = fmt.Errorf("there is nothing to learn in %q", d.Completion)
	}
	return s, err
}
