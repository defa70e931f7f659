package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/strut/strut/state"
)

// The values of tokenizer.ggml.model.
const byteLevelModel, sentencePieceModel = "gpt2", "llama"

// The values of tokenizer.ggml.token_type.
const (
	normalToken = iota + 1
	unknownToken
	controlToken
	userToken
	unusedToken
	byteToken
)

const (
	ggufPrefix  = "tokenizer.ggml."
	templateKey = "tokenizer.chat_template"
)

// roleKeys name the fields with the ids of the roles. The format has misspelt one.
var roleKeys = map[Role]string{
	BOS: "bos_token_id", EOS: "eos_token_id", UNK: "unknown_token_id", PAD: "padding_token_id",
	SEP: "seperator_token_id", MASK: "mask_token_id", //nolint:misspell
}

// A ggufTokenizer is what a GGUF file says about its tokenizer.
type ggufTokenizer struct {
	model          string
	tokens, merges []string
	scores         []float64
	stages, config object // tokenizer.json without its vocabulary, and tokenizer_config.json
}

// LoadGGUF returns the tokenizer in the fields of a GGUF file, which gives the same ids as
// llama.cpp's. It is byte-level BPE with a named pre-tokenizer, or SentencePiece's BPE with scores.
// Any other is an error that names it.
func LoadGGUF(fields state.Fields) (*Tokenizer, error) {
	g, err := readGGUF(fields)
	if err != nil {
		return nil, err
	}
	vocab, err := g.vocabulary()
	if err != nil {
		return nil, err
	}
	files, err := marshalEach(object{"stages": g.stages, "tokenizer_config.json": g.config})
	if err != nil {
		return nil, err
	}
	var d description
	c, err := readConfig(files)
	if err := cmp.Or(err, json.Unmarshal(files["stages"].Data, &d)); err != nil {
		return nil, err
	}
	d.Model.mergeList, d.Model.scores = g.merges, g.scores
	return assemble(&d, c, classes[asWritten], vocab, nil)
}

// FilesOfGGUF returns the tokenizer of [LoadGGUF] as the files of a folder.
func FilesOfGGUF(fields state.Fields) (map[string][]byte, error) {
	g, err := readGGUF(fields)
	if err != nil {
		return nil, err
	}
	ids := make(map[string]int, len(g.tokens))
	for id, token := range g.tokens {
		ids[token] = id
	}
	model := g.stages["model"].(object)
	if model["vocab"], model["merges"] = ids, g.merges; g.model == sentencePieceModel {
		model["merges"] = g.mergesByScore(ids)
	}
	files, err := marshalEach(object{"tokenizer.json": g.stages, "tokenizer_config.json": g.config})
	contents := map[string][]byte{}
	for name, file := range files {
		contents[name] = file.Data
	}
	return contents, err
}

func marshalEach(contents object) (fstest.MapFS, error) {
	files := fstest.MapFS{}
	for name, content := range contents {
		data, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	return files, nil
}

func (g *ggufTokenizer) vocabulary() (*vocabulary, error) {
	b := vocabularyBuilder{entries: make([]entry, 0, len(g.tokens))}
	for id, token := range g.tokens {
		b.add(token, int32(id))
	}
	return b.build()
}

// mergesByScore lists each way to make a token of two others, the best tokens first.
func (g *ggufTokenizer) mergesByScore(ids map[string]int) [][2]string {
	merges := [][2]string{}
	for _, id := range byScore(g.scores) {
		token := g.tokens[id]
		for cut := range token {
			_, hasLeft := ids[token[:cut]]
			if _, hasRight := ids[token[cut:]]; cut > 0 && hasLeft && hasRight {
				merges = append(merges, [2]string{token[:cut], token[cut:]})
			}
		}
	}
	return merges
}

// A fieldReader keeps the faults of the fields under tokenizer.ggml.
type fieldReader struct {
	state.Fields
	err error
}

func field[T string | bool | int | []string | []int | []float64](
	r *fieldReader, key string, fallback T,
) T {
	r.err = cmp.Or(r.err, state.ReadField(r.Fields, ggufPrefix+key, &fallback))
	return fallback
}

func readGGUF(fields state.Fields) (*ggufTokenizer, error) {
	r := &fieldReader{Fields: fields}
	g := &ggufTokenizer{
		model: field(r, "model", "none"), tokens: field[[]string](r, "tokens", nil),
		config: object{
			"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": false,
		},
	}
	ids, addsStart := map[Role]int{}, true
	switch g.model {
	case byteLevelModel:
		split, err := splitNamed(field(r, "pre", ""))
		if g.merges = field[[]string](r, "merges", nil); g.merges == nil {
			err = cmp.Or(err, errors.New("the field tokenizer.ggml.merges is missing"))
		}
		g.stages, addsStart, r.err = split.stages(), split.addsStart, cmp.Or(r.err, err)
		if field(r, "normalizer.nfc", false) {
			g.stages["normalizer"] = object{"type": "NFC"}
		}
	case sentencePieceModel:
		g.scores = field(r, "scores", make([]float64, len(g.tokens)))
		g.stages = sentencePieceStages(field(r, "add_space_prefix", true))
		if len(g.scores) != len(g.tokens) {
			return nil, fmt.Errorf("there are %d scores for %d tokens", len(g.scores), len(g.tokens))
		}
		ids[UNK], ids[BOS], ids[EOS] = 0, 1, 2
	case "none", "no_vocab":
		return nil, cmp.Or(r.err, fmt.Errorf("the file has no tokenizer: %w", fs.ErrNotExist))
	default:
		return nil, fmt.Errorf("tokenizer.ggml.model: %w; gpt2 and llama are",
			unsupported("kind", g.model))
	}
	roles := g.readRoles(r, ids)
	g.readAdded(r)
	framed := func(role Role, wanted bool) []addedToken {
		if token, ok := roles[role]; ok && wanted {
			return []addedToken{token}
		}
		return nil
	}
	g.stages["post_processor"] = templateStage(
		framed(BOS, field(r, "add_bos_token", addsStart)), framed(EOS, field(r, "add_eos_token", false)))
	return g, cmp.Or(r.err, g.readTemplates(fields))
}

// readRoles passes over an id outside the vocabulary, which stands for none.
func (g *ggufTokenizer) readRoles(r *fieldReader, usual map[Role]int) map[Role]addedToken {
	roles := map[Role]addedToken{}
	for role, key := range roleKeys {
		id, ok := usual[role]
		if !ok {
			id = -1
		}
		if id = field(r, key, id); 0 <= id && id < len(g.tokens) {
			roles[role] = addedToken{ID: int32(id), Content: g.tokens[id]}
			g.config[string(role)] = g.tokens[id]
		}
	}
	if unknown, ok := roles[UNK]; ok && g.model == sentencePieceModel {
		g.stages["model"].(object)["unk_token"] = unknown.Content
	}
	return roles
}

// Phi-3's special tokens take the white space after them, but for these. No field says so, and
// llama.cpp goes by general.name.
var keepSpaceInPhi = []string{"<unk>", "<s>", endOfText}

func (g *ggufTokenizer) readAdded(r *fieldReader) {
	types := field[[]int](r, "token_type", nil)
	if types != nil && len(types) != len(g.tokens) {
		r.err = cmp.Or(r.err, fmt.Errorf("there are %d types for %d tokens", len(types), len(g.tokens)))
		return
	}
	name := strings.ToLower(r.Fields["general.name"].String())
	isPhi := strings.Contains(name, "phi-3") || strings.Contains(name, "phi3")
	added := []object{}
	for id, kind := range types {
		if token := g.tokens[id]; kind == controlToken || kind == unknownToken || kind == userToken {
			added = append(added, object{
				"id": id, "content": token, "special": kind != userToken, "normalized": false,
				"single_word": false, "lstrip": false,
				"rstrip": isPhi && !slices.Contains(keepSpaceInPhi, token),
			})
		}
	}
	g.stages["added_tokens"] = added
}

func (g *ggufTokenizer) readTemplates(fields state.Fields) error {
	var templates []object
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name, named := strings.CutPrefix(key, templateKey+".")
		if key == templateKey {
			name = "default"
		} else if !named {
			continue
		}
		var template string
		if err := state.ReadField(fields, key, &template); err != nil {
			return err
		}
		templates = append(templates, object{"name": name, "template": template})
	}
	if len(templates) == 1 && templates[0]["name"] == "default" {
		g.config["chat_template"] = templates[0]["template"]
	} else if templates != nil {
		g.config["chat_template"] = templates
	}
	return nil
}
