package tokenizer_test

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// A family is a small tokenizer, and what testdata/record.py saw transformers do with it.
type family struct {
	Files map[string]string
	Cases []recordedCase
}

type recordedCase struct {
	Texts            []string
	Bare, Untrusted  bool
	Limit            int
	Truncation, Side string
	Stride           *int
	Windows          []window
	Decode           []int64
	Decoded          []string

	Roles     map[tokenizer.Role]int64
	PadLeft   bool
	MaxLength int
}

type window struct {
	IDs, Types []int64
	Offsets    [][2]int // in characters
	Words      []int
}

var families = sync.OnceValue(func() (all map[string]family) {
	file := expect.Must(os.Open("testdata/recorded.json.gz"))
	defer file.Close()
	expect.Must(0, json.NewDecoder(expect.Must(gzip.NewReader(file))).Decode(&all))
	return all
})

func (f family) folder() fstest.MapFS {
	folder := fstest.MapFS{}
	for name, text := range f.Files {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return folder
}

func load(name string) *tokenizer.Tokenizer {
	return expect.Must(tokenizer.Load(families()[name].folder()))
}

func TestRecordedFamilies(t *testing.T) {
	for name, f := range families() {
		t.Run(name, func(t *testing.T) {
			tok := load(name)
			for _, c := range f.Cases {
				c.check(t, tok)
			}
		})
	}
}

func (c recordedCase) check(t *testing.T, tok *tokenizer.Tokenizer) {
	if c.Roles != nil {
		c.checkSettings(t, tok)
	}
	got := c.encode(t, tok)
	// transformers forgets to apply the template's types after the first window.
	for i := 1; i < min(len(got), len(c.Windows)); i++ {
		if slices.Max(got[i].Types) != slices.Max(got[0].Types) {
			t.Fatalf("window %d has the types %v, and the first %v", i, got[i].Types, got[0].Types)
		}
		got[i].Types = c.Windows[i].Types
	}
	if !slices.EqualFunc(got, c.Windows, func(a, b window) bool {
		return slices.Equal(a.IDs, b.IDs) && slices.Equal(a.Types, b.Types) &&
			slices.Equal(a.Offsets, b.Offsets) && slices.Equal(a.Words, b.Words)
	}) {
		t.Fatalf("%+.200q, limit %d (-want +got):\n%s", c.Texts, c.Limit,
			cmp.Diff(c.Windows, got, cmpopts.EquateEmpty()))
	}
	if c.Decoded == nil {
		return
	}
	stream, streamed := tok.NewStream(tokenizer.StreamOptions{}), ""
	for _, id := range c.Decode {
		piece := stream.Next(id)
		if streamed += piece; !utf8.ValidString(piece) {
			t.Fatalf("the stream gave %q", piece)
		}
	}
	texts := []string{tok.Decode(c.Decode), tok.DecodeText(c.Decode), streamed + stream.Flush()}
	if want := append(c.Decoded, c.Decoded[0]); !slices.Equal(texts, want) {
		t.Fatalf("%v decode as\n%+q, want\n%+q", c.Decode, texts, want)
	}
}

func (c recordedCase) checkSettings(t *testing.T, tok *tokenizer.Tokenizer) {
	roles := map[tokenizer.Role]int64{}
	for role := range tok.SpecialTokens() {
		roles[role], _ = tok.Special(role)
	}
	mask := tok.Pad([]tokenizer.Encoding{{IDs: []int64{1}}}, tokenizer.Padding{Length: 2}).Mask
	padLeft := tensor.ToSlice[bool](mask)[1]
	if diff := cmp.Diff([]any{c.Roles, c.PadLeft, c.MaxLength}, []any{roles, padLeft, tok.MaxLength()}); diff != "" {
		t.Fatalf("roles, padding on the left and length (-want +got):\n%s", diff)
	}
}

func (c recordedCase) encode(t *testing.T, tok *tokenizer.Tokenizer) []window {
	in := tokenizer.Text(c.Texts[0])
	if len(c.Texts) == 2 {
		in = tokenizer.Pair(c.Texts[0], c.Texts[1])
	}
	o := tokenizer.Options{Bare: c.Bare, Untrusted: c.Untrusted, Limit: c.Limit, Side: tokenizer.Right}
	if c.Side == "left" {
		o.Side = tokenizer.Left
	}
	if c.Truncation == "only_second" {
		o.Truncation = tokenizer.OnlySecond
	}
	first, err := tok.Tokenize(in, o)
	encodings := []tokenizer.Encoding{first}
	if c.Stride != nil {
		o.Stride = *c.Stride
		encodings, err = tok.Windows(in, o)
	}
	if err != nil {
		t.Fatalf("%q: %v", c.Texts, err)
	}
	var windows []window
	for _, e := range encodings {
		w := window{IDs: e.IDs, Types: e.TypeIDs, Words: e.Words}
		for i, span := range e.Offsets {
			text := c.Texts[max(e.Sequences[i], 0)]
			start, end := utf8.RuneCountInString(text[:span.Start]), utf8.RuneCountInString(text[:span.End])
			w.Offsets = append(w.Offsets, [2]int{start, end})
		}
		windows = append(windows, w)
	}
	return windows
}

func python(t *testing.T) string {
	path := os.Getenv("STRUT_PYTHON")
	if path == "" {
		t.Skip("set STRUT_PYTHON to a Python with transformers")
	}
	return path
}

// compare checks the cases that record.py prints for a tokenizer.
func compare(t *testing.T, kind, name, count string) {
	command := exec.CommandContext(t.Context(), python(t), "testdata/record.py", kind, name, count)
	command.Stderr = os.Stderr
	lines := json.NewDecoder(expect.Must(command.StdoutPipe()))
	expect.Must(0, command.Start())
	var folder string
	expect.Must(0, lines.Decode(&folder))
	tok := expect.Must(tokenizer.Load(os.DirFS(folder)))
	for lines.More() {
		var c recordedCase
		expect.Must(0, lines.Decode(&c))
		c.check(t, tok)
	}
	expect.Must(0, command.Wait())
}

func TestFamiliesAgainstTransformers(t *testing.T) {
	python(t)
	for name, f := range families() {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			expect.Must(0, os.CopyFS(folder, f.folder()))
			compare(t, "texts", folder, "2000")
		})
	}
}

func TestHubTokenizers(t *testing.T) {
	if os.Getenv("STRUT_HUB") == "" {
		t.Skip("set STRUT_HUB=1 to download tokenizers")
	}
	for _, name := range []string{
		"sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2",
		"dslim/bert-base-NER", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base",
		"openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small",
		"openai/whisper-tiny",
	} {
		t.Run(name, func(t *testing.T) { compare(t, "texts", name, "2000") })
	}
}

func TestEveryCodePoint(t *testing.T) {
	name := os.Getenv("STRUT_TOKENIZER")
	if name == "" {
		t.Skip("set STRUT_TOKENIZER to a folder or a name on the hub")
	}
	compare(t, "chars", name, "16")
}
