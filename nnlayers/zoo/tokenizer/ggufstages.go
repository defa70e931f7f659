package tokenizer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A GGUF file has no pre-tokenizer, only the name of one that llama.cpp knows.
type namedSplit struct {
	names      []string // the first is the one to write
	patterns   []string // each splits the parts of the one before
	wholeWords bool     // a word in the vocabulary is one token
	addsStart  bool     // unless the file says otherwise
}

const (
	contractions = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	wordStart    = `[^\r\n\p{L}\p{N}]?`
	otherWords   = `| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	llama3Words  = contractions + `|` + wordStart + `\p{L}+|\p{N}{1,3}` + otherWords

	upper, lower   = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	lowerWord      = wordStart + upper + `*` + lower + `+`
	upperWord      = wordStart + upper + `+` + lower + `*`
	otherCasedWord = `| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

var namedSplits = []namedSplit{
	{names: []string{"gpt-2", "phi-2", "gigachat", "mpt", "olmo", "jais", "trillion", "mellum"},
		patterns: []string{gpt2Words}},
	{names: []string{"smollm", "starcoder", "refact", "command-r", "codeshell", "exaone"},
		patterns: []string{`\p{N}`, gpt2Words}},
	{names: []string{"qwen2", "deepseek-r1-qwen", "stablelm2", "megrez", "hunyuan"},
		patterns: []string{qwen2Words}},
	{names: []string{"llama-bpe", "llama3", "llama-v3", "falcon3"},
		patterns: []string{llama3Words}, wholeWords: true, addsStart: true},
	{names: []string{"dbrx", "smaug-bpe"}, patterns: []string{llama3Words}},
	{names: []string{"tekken", "pixtral"}, wholeWords: true, addsStart: true,
		patterns: []string{lowerWord + `|` + upperWord + `|\p{N}` + otherCasedWord}},
	{names: []string{"gpt-4o", "llama4"}, patterns: []string{
		lowerWord + contractions + `?|` + upperWord + contractions + `?|\p{N}{1,3}` + otherCasedWord}},
	{names: []string{"deepseek-coder"}, patterns: []string{
		`[\r\n]`, `\s?\p{L}+`, `\s?\p{P}+`,
		`[\x{4e00}-\x{9fa5}\x{800}-\x{4e00}\x{ac00}-\x{d7ff}]+`, `\p{N}`}},
	{names: []string{"falcon"},
		patterns: []string{`[\p{P}$+<=>^~|` + "`]+", gpt2Words, `[0-9][0-9][0-9]`}},
	{names: []string{"default"},
		patterns: []string{`[\p{P}$+<=>^~|]+`, gpt2Words, `\p{N}+`, `[0-9][0-9][0-9]`}},
}

func splitNamed(name string) (namedSplit, error) {
	var known []string
	for _, s := range namedSplits {
		if slices.Contains(s.names, cmp.Or(name, "default")) {
			return s, nil
		}
		known = append(known, s.names...)
	}
	slices.Sort(known)
	return namedSplit{}, fmt.Errorf("tokenizer.ggml.pre: %w; these are: %s",
		unsupported("pre-tokenizer", name), strings.Join(known, ", "))
}

// An object is a part of a tokenizer.json that is being put together.
type object = map[string]any

// stages returns those of tokenizer.json.
func (s namedSplit) stages() object {
	var steps []object
	for _, pattern := range s.patterns {
		steps = append(steps, object{
			"type": "Split", "pattern": object{"Regex": pattern}, "behavior": "Isolated", "invert": false,
		})
	}
	bytes := object{
		"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false,
	}
	return object{
		"pre_tokenizer": object{"type": "Sequence", "pretokenizers": append(steps, bytes)},
		"decoder":       bytes,
		"model":         object{"type": "BPE", "ignore_merges": s.wholeWords},
	}
}

// sentencePieceStages is [namedSplit.stages] for a vocabulary with scores.
func sentencePieceStages(prefixSpace bool) object {
	replace := func(from, to string) object {
		return object{"type": "Replace", "pattern": object{"String": from}, "content": to}
	}
	normalizers := []object{replace(" ", spaceMark)}
	decoders := []object{replace(spaceMark, " "), {"type": "ByteFallback"}, {"type": "Fuse"}}
	if prefixSpace {
		normalizers = append(normalizers, object{"type": "Prepend", "prepend": spaceMark})
		decoders = append(decoders, object{"type": "Strip", "content": " ", "start": 1, "stop": 0})
	}
	return object{
		"normalizer": object{"type": "Sequence", "normalizers": normalizers},
		"decoder":    object{"type": "Sequence", "decoders": decoders},
		"model":      object{"type": "BPE", "byte_fallback": true, "fuse_unk": true},
	}
}

// templateStage returns the post-processor that puts these tokens before and after each text.
func templateStage(before, after []addedToken) object {
	var items []object
	special := object{}
	frame := func(tokens []addedToken, kind int) {
		for _, token := range tokens {
			items = append(items, object{"SpecialToken": object{"id": token.Content, "type_id": kind}})
			special[token.Content] = object{
				"id": token.Content, "ids": []int32{token.ID}, "tokens": []string{token.Content},
			}
		}
	}
	for kind, text := range []string{"A", "B"} {
		frame(before, kind)
		items = append(items, object{"Sequence": object{"id": text, "type_id": kind}})
		frame(after, kind)
	}
	return object{
		"type":   "TemplateProcessing",
		"single": items[:len(items)/2], "pair": items, "special_tokens": special,
	}
}
