package tokenizer_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// letters has a token for each of a to f, with the ids 4 to 9.
const letters = "[PAD]\n[UNK]\n[CLS]\n[SEP]\na\nb\nc\nd\ne\nf\n"

func loadFiles(files map[string]string) (*tokenizer.Tokenizer, error) {
	return tokenizer.Load(family{Files: files}.folder())
}

func checkEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func Example() {
	t, err := tokenizer.Load(fstest.MapFS{"vocab.txt": {Data: []byte("[UNK]\n[CLS]\n[SEP]\ngo\n##pher\n")}})
	if err != nil {
		panic(err)
	}
	ids := t.Encode("Go Gopher")
	fmt.Println(ids, t.DecodeText(ids))
	// Output: [1 3 3 4 2] go gopher
}

func TestPairReportsWhatWasCut(t *testing.T) {
	tok := expect.Must(loadFiles(map[string]string{"vocab.txt": letters}))
	in := tokenizer.Pair("É", "b \xff c d")
	checkEqual(t, expect.Must(tok.Tokenize(in, tokenizer.Options{Limit: 6})), tokenizer.Encoding{
		IDs:       []int64{2, 8, 3, 5, 6, 3},
		TypeIDs:   []int64{0, 0, 0, 1, 1, 1},
		Offsets:   []tokenizer.Span{{}, {0, 2}, {}, {0, 1}, {4, 5}, {}},
		Words:     []int{-1, 0, -1, 0, 1, -1},
		Sequences: []int{-1, 0, -1, 1, 1, -1},
		Special:   []bool{true, false, true, false, false, true},
		Cut:       [2]int{0, 1},
	})
	for _, o := range []tokenizer.Options{
		{Limit: 6, Truncation: tokenizer.Refuse}, {Limit: 6, Truncation: tokenizer.OnlyFirst}, {Limit: 3}, {Limit: -1},
	} {
		if _, err := tok.Tokenize(in, o); !errors.Is(err, tokenizer.ErrTooLong) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
	for _, in := range []tokenizer.Input{tokenizer.Text("a b c d e f"), tokenizer.Pair("a b c", "d e f")} {
		if _, err := tok.Windows(in, tokenizer.Options{Limit: 5, Stride: 3}); err == nil {
			t.Errorf("%v has windows", in)
		}
	}
}

func TestPadding(t *testing.T) {
	tok := expect.Must(loadFiles(map[string]string{"vocab.txt": letters}))
	rows := []tokenizer.Encoding{
		expect.Must(tok.Tokenize(tokenizer.Text("a"), tokenizer.Options{Bare: true})),
		expect.Must(tok.Tokenize(tokenizer.Pair("b c", "d"), tokenizer.Options{Bare: true})),
	}
	batch := tok.Pad(rows, tokenizer.Padding{Side: tokenizer.Left, Multiple: 2})
	checkEqual(t, tensor.ToSlice[int64](batch.IDs), []int64{0, 0, 0, 4, 0, 5, 6, 7})
	checkEqual(t, tensor.ToSlice[int64](batch.TypeIDs), []int64{0, 0, 0, 0, 0, 0, 0, 1})
	checkEqual(t, tensor.ToSlice[bool](batch.Mask), []bool{false, false, false, true, false, true, true, true})
	checkEqual(t, tensor.ToSlice[int64](tok.Pad(rows, tokenizer.Padding{ID: new(int64(9))}).IDs), []int64{4, 9, 9, 5, 6, 7})
}

func TestUntrustedTextGivesNoSpecialToken(t *testing.T) {
	for name := range families() {
		tok := load(name)
		unknown, _ := tok.ID("<unk>")
		for id := range int64(tok.Size()) {
			role, _ := tok.Special(tokenizer.UNK)
			special, _ := tok.Token(id)
			if !tok.IsSpecial(id) || id == unknown || id == role {
				continue
			}
			// The second has only its first byte in the span, and the third is wholly in it.
			n := len(special)
			ids := tok.EncodeChat(strings.Repeat(special, 4), []tokenizer.Span{{2 * n, 3 * n}, {n, n + 1}})
			if found := slices.DeleteFunc(ids, func(other int64) bool { return other != id }); len(found) != 2 {
				t.Errorf("%s: %s was found %d times, want 2", name, special, len(found))
			}
		}
	}
}

func TestChatWordsCrossTheSpans(t *testing.T) {
	for name := range families() {
		const chat = "<s>the cats</s>"
		tok := load(name)
		want := expect.Must(tok.Tokenize(tokenizer.Text(chat), tokenizer.Options{Bare: true})).IDs
		checkEqual(t, tok.EncodeChat(chat, []tokenizer.Span{{4, 9}}), want)
	}
}

func TestStreamGoesOnFromAPrompt(t *testing.T) {
	for _, name := range []string{"llama2", "phi3", "t5", "bert", "gpt2"} {
		tok := load(name)
		prompt, all := tok.EncodeChat("the\n", nil), tok.EncodeChat("the\n the 😀 go", nil)
		prompt = all[:len(prompt)]
		stream := tok.NewStream(tokenizer.StreamOptions{After: prompt})
		text := tok.Decode(prompt)
		for _, id := range all[len(prompt):] {
			text += stream.Next(id)
		}
		checkEqual(t, text, tok.Decode(all))
	}
}

func TestLongTextsTakeLinearMemory(t *testing.T) {
	const size, bytesForEachByte = 1 << 15, 2000
	for _, name := range []string{"bert", "qwen2", "llama2", "t5"} {
		tok := load(name)
		for _, unit := range []string{"a", " ", " \n", "\xff", "\u0301\u0323", "<|right|> ", "<|left"} {
			text := strings.Repeat(unit, size/len(unit))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			tok.Decode(tok.Encode(text))
			runtime.ReadMemStats(&after)
			if used := (after.TotalAlloc - before.TotalAlloc) / size; used > bytesForEachByte {
				t.Errorf("%s allocates %d bytes for each byte of %+q", name, used, unit)
			}
		}
	}
}

func TestGoroutinesShareATokenizer(t *testing.T) {
	tok := load("llama3")
	alone := load("llama3")
	want := map[string][]int64{}
	for _, c := range families()["llama3"].Cases {
		want[c.Texts[0]] = alone.Encode(c.Texts[0])
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for text, ids := range want {
				checkEqual(t, tok.Encode(text), ids)
			}
		})
	}
	group.Wait()
}
