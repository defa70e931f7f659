package tokenizer

import (
	"cmp"
	"fmt"
	"strings"
)

// A class is a tokenizer_class of transformers. Since version 5, most classes take only the
// vocabulary and the post-processor from tokenizer.json, and build the other stages themselves.
type class struct {
	roles    map[Role]string // the defaults
	padLeft  bool
	describe func(d *description, c *config)
	frame    framer // if there is one, it replaces the post-processor
}

type framer func(t *Tokenizer, c *config) (framing, error)

// asWritten is the class that follows tokenizer.json.
const asWritten = "TokenizersBackend"

const endOfText = "<|endoftext|>"

var classes = map[string]class{
	asWritten: {},
	"BertTokenizer": {
		roles:    map[Role]string{UNK: "[UNK]", SEP: "[SEP]", PAD: "[PAD]", CLS: "[CLS]", MASK: "[MASK]"},
		describe: describeBert, frame: frameBetween(CLS, SEP, bertFraming),
	},
	"MPNetTokenizer": {
		roles:    robertaRoles("[UNK]"),
		describe: describeMPNet, frame: frameMPNet,
	},
	"RobertaTokenizer": {
		roles:    robertaRoles("<unk>"),
		describe: describeGPT2, frame: frameRoberta,
	},
	"XLMRobertaTokenizer": {
		roles:    robertaRoles("<unk>"),
		describe: describeXLMR, frame: frameBetween(BOS, EOS, robertaFraming),
	},
	"GPT2Tokenizer": {
		roles:    map[Role]string{UNK: endOfText, BOS: endOfText, EOS: endOfText},
		describe: describeGPT2,
	},
	"Qwen2Tokenizer": {
		roles:    map[Role]string{UNK: endOfText, PAD: endOfText, EOS: endOfText},
		describe: describeQwen2,
	},
	"LlamaTokenizer": {
		roles:   map[Role]string{UNK: "<unk>", BOS: "<s>", EOS: "</s>"},
		padLeft: true, describe: describeLlama,
	},
	"GemmaTokenizer": {
		roles:   map[Role]string{UNK: "<unk>", BOS: "<bos>", EOS: "<eos>", PAD: "<pad>", MASK: "<mask>"},
		padLeft: true, describe: describeGemma,
	},
	"T5Tokenizer": {
		roles:    map[Role]string{UNK: "<unk>", EOS: "</s>", PAD: "<pad>"},
		describe: describeT5, frame: frameT5,
	},
	"WhisperTokenizer": {
		roles:    map[Role]string{UNK: endOfText, BOS: endOfText, EOS: endOfText},
		describe: describeGPT2, frame: frameWhisper,
	},
}

var classAliases = map[string]string{
	"DistilBertTokenizer": "BertTokenizer", "ElectraTokenizer": "BertTokenizer",
	"BartTokenizer": "RobertaTokenizer", "PreTrainedTokenizer": asWritten,
}

var classOfModel = map[string]string{
	"bert": "BertTokenizer", "distilbert": "BertTokenizer", "electra": "BertTokenizer",
	"mpnet": "MPNetTokenizer", "roberta": "RobertaTokenizer", "bart": "RobertaTokenizer",
	"xlm-roberta": "XLMRobertaTokenizer", "gpt2": "GPT2Tokenizer", "t5": "T5Tokenizer",
	"qwen2": "Qwen2Tokenizer", "qwen3": "Qwen2Tokenizer", "whisper": "WhisperTokenizer",
	"gemma": "GemmaTokenizer", "gemma2": "GemmaTokenizer",
	"gemma3": "GemmaTokenizer", "gemma3_text": "GemmaTokenizer",
	"mistral": asWritten, "phi3": asWritten, "modernbert": asWritten,
}

// chooseClass follows AutoTokenizer, which ignores the stated class for some types of model.
func chooseClass(stated, modelType string) string {
	usual := classOfModel[modelType]
	if stated == "" || usual == asWritten || modelType == "qwen2" {
		return cmp.Or(usual, asWritten)
	}
	stated = strings.TrimSuffix(stated, "Fast")
	return cmp.Or(classAliases[stated], stated)
}

func robertaRoles(unknown string) map[Role]string {
	return map[Role]string{
		BOS: "<s>", CLS: "<s>", EOS: "</s>", SEP: "</s>", UNK: unknown, PAD: "<pad>", MASK: "<mask>",
	}
}

func describeBert(d *description, c *config) {
	d.Model = modelDescription{Type: "WordPiece", Unknown: new(c.roles[UNK].Content)}
	d.Normalizer = &stage{
		Type: "BertNormalizer", Chinese: c.Chinese, StripAccents: c.StripAccents, Lowercase: c.Lowercase,
	}
	d.PreTokenizer = &stage{Type: "BertPreTokenizer"}
	d.Decoder = &stage{Type: "WordPiece", Prefix: "##"}
}

func describeMPNet(d *description, c *config) {
	describeBert(d, c)
	if mask := c.roles[MASK]; mask.bare {
		mask.Lstrip = true
		c.roles[MASK] = mask
	}
}

func describeGPT2(d *description, c *config) {
	d.Model = modelDescription{Type: "BPE", Merges: d.Model.Merges}
	d.Normalizer = nil
	d.PreTokenizer = &stage{Type: "ByteLevel", PrefixSpace: new(valueOr(c.PrefixSpace, false))}
	d.Decoder = &stage{Type: "ByteLevel"}
}

const qwen2Words = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}` +
	`| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

func describeQwen2(d *description, c *config) {
	describeGPT2(d, c)
	d.Normalizer = &stage{Type: "NFC"}
	d.PreTokenizer.UseRegex = new(false)
	d.PreTokenizer = sequence(stage{Type: "Split", Pattern: textPattern{Regex: qwen2Words}}, *d.PreTokenizer)
}

// spaceMark stands for a space in SentencePiece's vocabularies.
const spaceMark = "▁"

func describeSentencePieceBPE(d *description) {
	d.Model = modelDescription{Type: "BPE", Merges: d.Model.Merges, FuseUnknown: true, ByteFallback: true}
	d.Normalizer, d.PreTokenizer = nil, nil
	unmark := stage{Type: "Replace", Pattern: textPattern{String: spaceMark}, Content: " "}
	d.Decoder = sequence(unmark, stage{Type: "ByteFallback"}, stage{Type: "Fuse"})
}

func describeLlama(d *description, c *config) {
	describeSentencePieceBPE(d)
	d.PreTokenizer = &stage{
		Type: "Metaspace", Replacement: spaceMark, PrefixSpace: c.PrefixSpace, Split: new(false),
	}
	if !c.Legacy {
		d.PreTokenizer.Scheme = "first"
	}
	if valueOr(c.PrefixSpace, true) {
		d.Decoder = sequence(*d.Decoder, stage{Type: "Strip", Content: " ", Start: 1})
	}
}

func describeGemma(d *description, c *config) {
	describeSentencePieceBPE(d)
	d.Model.Unknown = new(c.roles[UNK].Content)
	d.Normalizer = &stage{Type: "Replace", Pattern: textPattern{String: " "}, Content: spaceMark}
}

func describeUnigram(d *description, unknown int32, prefixSpace *bool) {
	d.Model = modelDescription{Type: "Unigram", UnknownID: &unknown}
	written := d.Normalizer.flatten()
	d.Normalizer = nil
	for _, s := range written {
		if s.Type == "Precompiled" && d.Normalizer == nil {
			d.Normalizer = &s
		}
	}
	d.Decoder = &stage{Type: "Metaspace", Replacement: spaceMark, PrefixSpace: prefixSpace}
	d.PreTokenizer = sequence(stage{Type: "WhitespaceSplit"}, *d.Decoder)
}

func describeXLMR(d *description, c *config) { describeUnigram(d, 3, c.PrefixSpace) }

func describeT5(d *description, c *config) {
	describeUnigram(d, 2, nil)
	if c.extra == nil {
		const mostExtraIDs = 1 << 16
		for i := range min(valueOr(c.ExtraIDs, 100), mostExtraIDs) {
			c.extra = append(c.extra, bareToken(fmt.Sprintf("<extra_id_%d>", i)))
		}
	}
}

func (t *Tokenizer) needed(role Role) (int32, error) {
	id, ok := t.Special(role)
	if !ok {
		return 0, fmt.Errorf("the tokenizer_class needs a %s, and there is none", role)
	}
	return int32(id), nil
}

func frameBetween(start, end Role, templates func(start, end int32) (single, pair []slot)) framer {
	return func(t *Tokenizer, _ *config) (f framing, err error) {
		first, noFirst := t.needed(start)
		last, noLast := t.needed(end)
		f.single, f.pair = templates(first, last)
		return f, cmp.Or(noFirst, noLast)
	}
}

func frameRoberta(t *Tokenizer, c *config) (framing, error) {
	f, err := frameBetween(CLS, SEP, robertaFraming)(t, c)
	if valueOr(c.TrimOffsets, true) {
		f.trims = []bool{valueOr(c.PrefixSpace, false)}
	}
	return f, err
}

func frameMPNet(t *Tokenizer, _ *config) (framing, error) { return frameRoberta(t, &config{}) }

func frameT5(t *Tokenizer, _ *config) (framing, error) {
	id, err := t.needed(EOS)
	end := specialSlot(id, 0)
	return framing{single: []slot{{}, end}, pair: []slot{{}, end, {text: 1}, end}}, err
}

// frameAsConfigured follows add_bos_token and add_eos_token, for a folder without tokenizer.json.
func frameAsConfigured(t *Tokenizer, c *config) (f framing, err error) {
	for text := range 2 {
		f.single = f.pair
		if id, ok := t.Special(BOS); ok && c.AddBOS {
			f.pair = append(f.pair, specialSlot(int32(id), int32(text)))
		}
		f.pair = append(f.pair, slot{text: text, kind: int32(text)})
		if id, ok := t.Special(EOS); ok && c.AddEOS {
			f.pair = append(f.pair, specialSlot(int32(id), int32(text)))
		}
	}
	return f, nil
}
