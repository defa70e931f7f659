package state_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/internal/expect"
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

func TestKeysAreSpeltAsInPython(t *testing.T) {
	var entries string
	for _, key := range []float64{0, 1e6, 123456789.5, 1e16, 1e-4, -1e-5, math.Inf(1)} {
		entries += string(binary.BigEndian.AppendUint64([]byte("G"), math.Float64bits(key))) + pickledVector(0, 4, 1)
	}
	checkPickledKeys(t, "}("+entries+"U\x04why?K\x01\x86"+pickledVector(0, 4, 1)+"u",
		"w.0.0", "w.1000000.0", "w.123456789.5", "w.1e+16", "w.0.0001", "w.-1e-05", "w.inf", "w.('why?', 1)")
}

func TestPositionInALongDict(t *testing.T) {
	numbers, entry := strings.Repeat("K\x01Ns", 500), "ctrain\nSplit\n)R"+pickledVector(0, 4, 1)+"s"
	checkPickledKeys(t, "}"+numbers+entry+numbers+entry, "w.?500", "w.?1001")
}

// None of these containers is long, and together they would be past the limit on a pickle's expansion.
func TestTensorsBesideALogOfEpochs(t *testing.T) {
	record := "}(" + strings.Repeat("K\x01N", 10) + "u"
	epochs := "](" + strings.Repeat("]("+strings.Repeat(record, 250)+"e", 250) + pickledVector(0, 4, 1) + "e"
	checkPickledKeys(t, epochs, "w.250")
	sentence := "](" + strings.Repeat("h\x00", 5000) + "e"
	checkPickledKeys(t, "](U\x01aq\x00"+strings.Repeat(sentence, 250)+pickledVector(0, 4, 1)+"e", "w.251")
}

func TestTensorsOutsideAModulesStateAreListed(t *testing.T) {
	vector := pickledVector(0, 4, 1)
	attributes := "U\x0b_parameters}U\x04bias" + vector + "sU\x08_modules}U\x04size]U\x06packed" + vector + "\x85"
	data := torchOf("cnet\nNet\n)\x81}("+attributes+"ub", "a/data/0", "0123456789abcdef", "a/constants/0", "")
	f := expect.Must(state.OpenReader(bytes.NewReader(data), int64(len(data))))
	equal(t, keysOf(f), []string{"w.bias"})
	equal(t, f.Inert(), []state.Inert{
		{Key: "w.packed", Kind: "attribute that is no parameter or buffer"}, {Key: "constants", Kind: "table of TorchScript constants"},
	})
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
	expect.Must(f.Tensor("é"))
}
