package state_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/state"
)

func checkPickledKeys(t *testing.T, value string, want ...string) {
	t.Helper()
	data := torchOf(value, "a/data/0", strings.Repeat("\x00", 16))
	f, err := state.OpenReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, entry := range f.Entries() {
		got = append(got, entry.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("keys %q, want %q", got, want)
	}
}

func TestKeysThatAreObjects(t *testing.T) {
	scalar := func(code, data string) string {
		return "cnumpy._core.multiarray\nscalar\ncnumpy\ndtype\nU\x02" + code + "\x85R" + data + "\x86R"
	}
	keys := []string{
		scalar("i2", "C\x02\xfd\xff"),
		scalar("u1", "c_codecs\nencode\nU\x02\u00c8U\x06latin1\x86R"),
		scalar("U2", "C\x08a\x00\x00\x00\xe9\x00\x00\x00"),
		"ctrain\nSplit\nK\x01\x85R", "ctrain\nSplit\nK\x02\x85R",
	}
	vector := pickledVector(0, 4, 1)
	checkPickledKeys(t, "}("+strings.Join(keys, vector)+vector+"u", "w.-3", "w.200", "w.aé", "w.?3", "w.?4")
}

// Kept as values, these flags would be past the limit on a pickle's expansion.
func TestLongListsOfNumbersAreOnlyCounted(t *testing.T) {
	flags := strings.Repeat("("+strings.Repeat("\x88", 1000)+"e", 1200)
	vector := pickledVector(0, 4, 1) + "a"
	checkPickledKeys(t, "]"+flags+vector+"NaK\x01a"+vector, "w.1200000", "w.1200003")
}

// So would these records.
func TestTensorsAfterALongLog(t *testing.T) {
	record := "}(\x8c\x04stepK\x01\x8c\x04losscnumpy\nscalar\n)Ru"
	shared := "}q\x00K\x07" + pickledVector(0, 4, 1) + "s"
	checkPickledKeys(t, "]"+shared+"a"+strings.Repeat(record+"a", 100_000)+"h\x00a", "w.0.7", "w.100001.7")
	checkPickledKeys(t, "}"+strings.Repeat("K\x01"+record+"s", 100_000)+"K\x02"+shared+"s", "w.2.7")
}

// A list of words and a dict of their ids name each word twice, so none can be dropped.
func TestTensorBesideALargeVocabulary(t *testing.T) {
	words, ids := []byte("]"), []byte("}")
	for i := range uint32(400_000) {
		words = fmt.Appendf(words, "\x8c\x07%07d\x94a", i)
		ids = append(binary.LittleEndian.AppendUint32(append(ids, 'j'), i), "K\x01s"...)
	}
	checkPickledKeys(t, string(words)+string(ids)+pickledVector(0, 4, 1)+"\x87", "w.2")
}

func TestIndexAfterManyBlankLines(t *testing.T) {
	index := "\ufeff" + strings.Repeat("\r\n", 400) + `{"weight_map": {"é": "é.safetensors"}}`
	f, err := state.OpenFS(fstest.MapFS{
		"model.safetensors.index.json": {Data: []byte(index)},
		"é.safetensors":                {Data: safetensorsOf("{"+entryOf("é", "1", 0, 4)+"}", 4)},
	}, ".")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	must(f.Tensor("é"))
}
