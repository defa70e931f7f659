package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/state"
)

// probe has what tells tokenizers apart. It is in NFC, since GGUF's tokenizers do not normalize.
const probe = "Hello  WORLD, camelCase I'M he's 'tis 1234567 3.14 x2\n\n\tif (a<=b) {`c`}/\n/ " +
	"naïve Ünï ½ ﬁ ２ 中文 한국어 नमस्ते 🙂!!\r\n   end  "

// GGUF returns the fields with which llama.cpp and [LoadGGUF] tokenize as t does, for a model with
// that many tokens. It fails if GGUF has no such tokenizer.
func (t *Tokenizer) GGUF(tokens int) (state.Fields, error) {
	model, ok := t.model.(*bpe)
	if !ok || !t.byteLevel && model.fallback == nil || len(t.framing.single) == 0 {
		return nil, errors.New("GGUF cannot hold this tokenizer: " +
			"it is neither byte-level BPE nor SentencePiece's")
	}
	fields := t.ggufTokens(tokens)
	set := func(key string, value state.Field) { fields[ggufPrefix+key] = value }
	for role, key := range roleKeys {
		if id, ok := t.Special(role); ok && id < int64(tokens) {
			set(key, state.NewField(uint32(id)))
		}
	}
	frame := t.framing.single
	for role, end := range map[Role]slot{BOS: frame[0], EOS: frame[len(frame)-1]} {
		set("add_"+string(role), state.NewField(end.text == noText))
		if end.text == noText {
			set(roleKeys[role], state.NewField(uint32(end.id)))
		}
	}
	if t.byteLevel {
		name, err := t.splitName(model.wholeWords)
		if err != nil {
			return nil, err
		}
		set("model", state.NewField(byteLevelModel))
		set("pre", state.NewField(name))
		set("merges", state.NewListField(model.mergeLines()))
	} else {
		var first string
		if tokens := t.tokens(probe, nil); len(tokens) > 0 {
			first, _ = t.Token(int64(tokens[0].id))
		}
		set("model", state.NewField(sentencePieceModel))
		set("add_space_prefix", state.NewField(strings.HasPrefix(first, spaceMark)))
		set("scores", state.NewListField(model.scores(tokens)))
	}
	t.addTemplates(fields)
	if t.isLikePhi() {
		fields["general.name"] = state.NewField("Phi-3")
	}
	twin, err := LoadGGUF(fields)
	if err == nil && !slices.Equal(twin.Encode(probe), t.Encode(probe)) {
		err = errors.New("it would give other ids")
	}
	if err != nil {
		return nil, fmt.Errorf("GGUF cannot hold this tokenizer: %w", err)
	}
	return fields, nil
}

func (t *Tokenizer) ggufTokens(count int) state.Fields {
	tokens, types := make([]string, count), make([]int32, count)
	unknown, hasUnknown := t.Special(UNK)
	for i := range tokens {
		id := int64(i)
		token, ok := t.Token(id)
		switch added := t.added.withID(id); {
		case !ok:
			token, types[i] = fmt.Sprintf("[PAD%d]", i), unusedToken
		case hasUnknown && id == unknown && !t.byteLevel:
			types[i] = unknownToken
		case added != nil && added.Special:
			types[i] = controlToken
		case added != nil && !t.byteLevel: // it is looked for before spaces are marked
			token, types[i] = strings.ReplaceAll(token, spaceMark, " "), userToken
		case added != nil:
			types[i] = userToken
		case !t.byteLevel && len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x"):
			types[i] = byteToken
		default:
			types[i] = normalToken
		}
		tokens[i] = token
	}
	return state.Fields{
		ggufPrefix + "tokens":     state.NewListField(tokens),
		ggufPrefix + "token_type": state.NewListField(types),
	}
}

// splitName finds the pre-tokenizer that cuts the probe as t's does.
func (t *Tokenizer) splitName(wholeWords bool) (string, error) {
	words := func(split preTokenizer) (all []string) {
		split(func(p piece) { all = append(all, p.text) })(newPiece(probe))
		return all
	}
	found, want := "", words(t.split)
	for _, named := range namedSplits {
		var steps []stage
		for _, pattern := range named.patterns {
			steps = append(steps, stage{Type: "Split", Pattern: textPattern{Regex: pattern}})
		}
		split, _, err := newPreTokenizer(sequence(steps...))
		if err != nil {
			return "", err
		}
		if slices.Equal(words(split), want) && (found == "" || named.wholeWords == wholeWords) {
			found = named.names[0]
		}
	}
	if found == "" {
		return "", errors.New("GGUF cannot hold this tokenizer: no name stands for its pre-tokenizer")
	}
	return found, nil
}

func (m *bpe) mergeLines() []string {
	byRank := func(a, b [2]int32) int { return cmp.Compare(m.merges[a].rank, m.merges[b].rank) }
	var lines []string
	for _, pair := range slices.SortedFunc(maps.Keys(m.merges), byRank) {
		left, _ := m.vocab.token(int64(pair[0]))
		right, _ := m.vocab.token(int64(pair[1]))
		lines = append(lines, left+" "+right)
	}
	return lines
}

// scores puts the tokens in the order of the first merge that makes each.
func (m *bpe) scores(count int) []float32 {
	const neverMade = -1e9
	scores := slices.Repeat([]float32{neverMade}, count)
	for id, rank := range m.ranks[:min(len(m.ranks), count)] {
		scores[id] = -float32(rank)
	}
	for _, merge := range m.merges {
		if int(merge.id) < count {
			scores[merge.id] = max(scores[merge.id], -float32(merge.rank))
		}
	}
	return scores
}

func (t *Tokenizer) addTemplates(fields state.Fields) {
	var others []string
	for _, name := range slices.Sorted(maps.Keys(t.chatTemplates)) {
		key := templateKey
		if name != "default" {
			key, others = key+"."+name, append(others, name)
		}
		fields[key] = state.NewField(t.chatTemplates[name])
	}
	if others != nil {
		fields[templateKey+"s"] = state.NewListField(others)
	}
}

func (t *Tokenizer) isLikePhi() bool {
	lacks := func(token string) bool { return t.added.withContent(token) == nil }
	return !slices.ContainsFunc(append([]string{"</s>", "<|end|>"}, keepSpaceInPhi...), lacks) &&
		t.added.withContent("<|end|>").Rstrip
}
