package state_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
)

func readBytes(data []byte) error {
	f, err := state.OpenReader(bytes.NewReader(data), int64(len(data)))
	if err == nil {
		_, err = f.Dict()
	}
	return err
}

func safetensorsOf(header string, dataBytes int) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), make([]byte, dataBytes))
}

func entryOf(key, shape string, begin, end int) string {
	return fmt.Sprintf(`%q:{"dtype":"F32","shape":[%s],"data_offsets":[%d,%d]}`, key, shape, begin, end)
}

func npyOf(descr, shape string, dataBytes int) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, shape)
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), []byte(header), make([]byte, dataBytes))
}

// zipOf stores pairs of a name and its content.
func zipOf(members ...string) []byte {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for m := range slices.Chunk(members, 2) {
		expect.Must(io.WriteString(expect.Must(z.CreateHeader(&zip.FileHeader{Name: m[0]})), m[1]))
	}
	expect.Must(0, z.Close())
	return b.Bytes()
}

// deflatedZipOf has one member, which claims to unpack to size bytes.
func deflatedZipOf(name string, content []byte, size int) []byte {
	var packed, b bytes.Buffer
	deflater := expect.Must(flate.NewWriter(&packed, flate.BestSpeed))
	expect.Must(deflater.Write(content))
	expect.Must(0, deflater.Close())
	z := zip.NewWriter(&b)
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, CompressedSize64: uint64(packed.Len()), UncompressedSize64: uint64(size)}
	expect.Must(expect.Must(z.CreateRaw(header)).Write(packed.Bytes()))
	expect.Must(0, z.Close())
	return b.Bytes()
}

// pickledVector is a float32 vector on storage "0", which is said to have four elements.
func pickledVector(offset, length, stride int32) string {
	number := func(n int32) string { return string(binary.LittleEndian.AppendUint32([]byte("J"), uint32(n))) }
	return "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x04tQ" +
		number(offset) + number(length) + "\x85" + number(stride) + "\x85\x89}tR"
}

func torchOf(value string, records ...string) []byte {
	return zipOf(append([]string{"a/data.pkl", "\x80\x02}U\x01w" + value + "s."}, records...)...)
}

func TestBadFiles(t *testing.T) {
	storage := []string{"a/data/0", strings.Repeat("\x00", 16)}
	legacy := expect.Must(os.ReadFile("testdata/python/legacy2.pt"))
	overlapping := zipOf("a.npy", string(npyOf("<f4", "1,", 4)), "b.npy", string(npyOf("<f4", "1,", 4)))
	copy(overlapping[bytes.LastIndex(overlapping, []byte("PK\x01\x02"))+42:], "\x00\x00\x00\x00")
	var noise []byte
	for len(noise) < 1<<20 {
		noise = fmt.Appendf(noise, "%x", uint64(len(noise))*0x9e3779b97f4a7c15)
	}
	manyMembers := zipOf("a", "")
	start, end := bytes.Index(manyMembers, []byte("PK\x01\x02")), bytes.Index(manyMembers, []byte("PK\x05\x06"))
	manyMembers = slices.Insert(manyMembers, start, bytes.Repeat(manyMembers[start:end], 1<<18)...)
	binary.LittleEndian.PutUint32(manyMembers[len(manyMembers)-10:], uint32((1<<18+1)*(end-start)))
	lying := npyOf("|u1", "150000000,", 0)

	for name, c := range map[string]struct {
		data  []byte
		words string
	}{
		"empty":        {nil, "empty"},
		"LFS pointer":  {[]byte("version https://git-lfs.github.com/spec/v1\r\noid sha256:4d7a\r\nsize 12345\r\n"), "Git LFS pointer"},
		"HTML":         {[]byte("\ufeff\r\n<!DOCTYPE html><title>404</title>"), "HTML"},
		"JSON error":   {[]byte(`{"error": "Repository not found"}`), "holds no weights"},
		"text":         {[]byte(strings.Repeat("some words ", 9)), "unknown format"},
		"plain pickle": {[]byte("\x80\x04" + strings.Repeat("N", 40)), "plain Python pickle"},
		"other zip":    {zipOf("readme", "x"), "neither"},

		"header of 2^62":    {[]byte("\x00\x00\x00\x00\x00\x00\x00\x40{}"), "over the limit"},
		"header past end":   {safetensorsOf("{"+entryOf("w", "1", 0, 4)+"}", 4)[:30], "truncated"},
		"header not JSON":   {safetensorsOf(`{"w":nonsense}`, 0), "corrupt JSON"},
		"header is a list":  {safetensorsOf(`[1, 2]`, 0), "not an object"},
		"header too deep":   {safetensorsOf(`{"w":`+strings.Repeat("[", 1e6), 0), "depth"},
		"entry too long":    {safetensorsOf("{"+entryOf("w", strings.Repeat("1,", 1e5)+"1", 0, 4)+"}", 4), "over the limit"},
		"data cut":          {safetensorsOf("{"+entryOf("w", "2", 0, 8)+"}", 7), `"w": truncated`},
		"shape lies":        {safetensorsOf("{"+entryOf("w", "100000,100000", 0, 8)+"}", 8), `"w": size mismatch`},
		"shape overflows":   {safetensorsOf("{"+entryOf("w", "4294967296,4294967296", 0, 0)+"}", 0), "overflows"},
		"negative shape":    {safetensorsOf("{"+entryOf("w", "-1,-1", 0, 4)+"}", 4), "negative"},
		"rank":              {safetensorsOf("{"+entryOf("w", strings.Repeat("1,", 99)+"1", 0, 4)+"}", 4), "dimensions"},
		"ranges overlap":    {safetensorsOf("{"+entryOf("a", "2", 0, 8)+","+entryOf("b", "2", 4, 12)+"}", 12), `"a" and "b" overlap`},
		"gap":               {safetensorsOf("{"+entryOf("a", "1", 4, 8)+"}", 8), "belong to no tensor"},
		"key twice":         {safetensorsOf("{"+entryOf("a", "1", 0, 4)+","+entryOf("a", "1", 4, 8)+"}", 8), "duplicate key"},
		"metadata too long": {safetensorsOf(`{"__metadata__":{"a":"`+strings.Repeat("b", 9<<20)+`"}}`, 0), "over the limit"},
		"metadata not text": {safetensorsOf(`{"__metadata__":{"a":1}}`, 0), "metadata"},

		"zip cut":          {torchOf(pickledVector(0, 4, 1), storage...)[:200], "truncated or corrupt zip"},
		"members overlap":  {overlapping, "overlap"},
		"storage absent":   {torchOf(pickledVector(0, 4, 1)), `"w": its storage "0" is missing`},
		"storage short":    {torchOf(pickledVector(0, 4, 1), "a/data/0", "12345678"), `"w": storage is too short`},
		"offset past end":  {torchOf(pickledVector(1, 4, 1), storage...), `"w": storage is too short`},
		"stride past end":  {torchOf(pickledVector(0, 2, 4), storage...), `"w": storage is too short`},
		"negative stride":  {torchOf(pickledVector(3, 2, -1), storage...), "negative stride"},
		"stride zero bomb": {torchOf(pickledVector(0, 1<<30, 0), storage...), "expands past the limit"},
		"legacy cut":       {legacy[:len(legacy)-60], "missing or truncated"},
		"string lies":      {torchOf("\x8d\x00\x00\x00\x00\x00\x01\x00\x00"), "truncated"},
		"memo lies":        {torchOf("Nr\xff\xff\xff\x7f"), "memo index"},
		"deep lists":       {torchOf(strings.Repeat("]", 1e5) + strings.Repeat("a", 1e5-1)), "nesting"},
		"open marks":       {torchOf(strings.Repeat("(", 1e6)), "nesting"},
		"loose values":     {torchOf(strings.Repeat("N", 2e6)), "nesting"},
		"many containers":  {torchOf(strings.Repeat("]0", 2e6)), "expands past the limit"},
		"doubling tuples":  {torchOf(pickledVector(0, 1, 1)+strings.Repeat("2\x86", 60), storage...), "expand past the limit"},
		"long log cut":     {zipOf("a/data.pkl", "\x80\x04]"+strings.Repeat("}\x94(\x8c\x01a}\x94ua", 1e6)), "truncated"},
		"many storages":    {torchOf(strings.Repeat("NQ0", 1<<18)), "limit of 131072 tensors"},
		"many members":     {manyMembers, "limit of 131072 tensors"},
		"deflated pickle":  {deflatedZipOf("a/data.pkl", make([]byte, 4<<20), 4<<20), "past the limit"},

		"npy cut":           {npyOf("<f4", "2,", 7), "truncated"},
		"npy shape lies":    {npyOf("<f8", "100000, 100000", 8), "truncated"},
		"npy objects":       {npyOf("|O", "1,", 8), "pickled objects are never loaded"},
		"npy header lies":   {[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), "over the limit"},
		"npz size lies":     {deflatedZipOf("w.npy", lying, 1<<40), "corrupt size"},
		"npz size may hold": {deflatedZipOf("w.npy", append(lying, noise...), len(lying)+15e7), `"w": truncated`},
	} {
		t.Run(name, func(t *testing.T) {
			if n := allocated(func() { expect.Error(t, readBytes(c.data), c.words) }); n > 100e6 {
				t.Errorf("allocated %.0f bytes", n)
			}
		})
	}
}

func TestEveryTruncationFails(t *testing.T) {
	for _, name := range []string{"bare.pt", "legacy4.pt", "dtypes.safetensors", "version1.npy"} {
		data := expect.Must(os.ReadFile("testdata/python/" + name))
		for n := len(data) - 1; n >= 0; n -= 1 + len(data)/500 {
			if _, err := state.OpenReader(bytes.NewReader(data[:n]), int64(n)); err == nil {
				t.Fatalf("%s opens with %d of %d bytes", name, n, len(data))
			}
		}
	}
}

func TestBadShards(t *testing.T) {
	shard := &fstest.MapFile{Data: safetensorsOf("{"+entryOf("w", "1", 0, 4)+"}", 4)}
	open := func(weightMap string) error {
		_, err := state.OpenFS(fstest.MapFS{
			"m/index.json": {Data: []byte("\ufeff\r\n" + `{"weight_map":{` + weightMap + "}}\r\n")},
			"m/shard":      shard, "outside": shard, "m/pointer": {Data: []byte("version https://git-lfs.github.com/spec/v1")},
		}, "m/index.json")
		return err
	}
	expect.NoError(t, open(`"w":"shard"`))
	for _, name := range []string{"../outside", "x/../../outside", "/outside", `..\\outside`, "C:outside", ""} {
		expect.Error(t, open(`"w":"`+name+`"`), "leaves the index's folder")
	}
	expect.Error(t, open(`"w":"absent"`), `shard "absent"`, "not exist")
	expect.Error(t, open(`"w":"pointer"`), `shard "pointer"`, "Git LFS")
	expect.Error(t, open(`"w":"index.json"`), "JSON, not weights")
}

func TestSelfReferenceAndByteOrder(t *testing.T) {
	data := torchOf("]q\x00(h\x00"+pickledVector(1, 2, 2)+"e", "a/byteorder", "big", "a/data/0", "0123456789abcdef")
	dict := expect.Must(expect.Must(state.OpenReader(bytes.NewReader(data), int64(len(data)))).Dict())
	equal(t, len(dict), 1)
	equal(t, string(bitsOf(dict["w.1"])), "7654fedc")
}

// fuzzOpen checks that whatever opens can be read to its stated size, or fails cleanly.
func fuzzOpen(t *testing.T, data []byte) {
	f, err := state.OpenReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return
	}
	for _, e := range f.Entries() {
		if e.Bytes > 1<<16 {
			continue
		}
		if x, err := f.Tensor(e.Key); err == nil {
			equal(t, x.Shape(), e.Shape)
		}
	}
}

func fuzzFiles(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		for _, path := range expect.Must(filepath.Glob("testdata/" + pattern)) {
			f.Add(expect.Must(os.ReadFile(path)))
		}
	}
	f.Fuzz(fuzzOpen)
}

func FuzzSafetensors(f *testing.F) {
	fuzzFiles(f, "*.safetensors", "python/*.safetensors", "python/*.index.json")
}
func FuzzLegacyPyTorch(f *testing.F) { fuzzFiles(f, "python/legacy*.pt") }
func FuzzZip(f *testing.F)           { fuzzFiles(f, "python/bare.pt", "python/*.npz") }
func FuzzNPY(f *testing.F)           { fuzzFiles(f, "python/*.npy") }

// FuzzPickle makes the archive itself, since checksums would stop nearly every change to a whole one.
func FuzzPickle(f *testing.F) {
	for _, name := range []string{"zip2.pt", "zip5.pt", "module.pt", "dtypes.pt", "subclass.pt", "unusual.pt"} {
		z := expect.Must(zip.OpenReader("testdata/python/" + name))
		f.Add(expect.Must(io.ReadAll(expect.Must(z.File[0].Open()))))
		expect.NoError(f, z.Close())
	}
	f.Add([]byte("\x80\x02" + pickledVector(1, 2, 2) + "."))
	f.Fuzz(func(t *testing.T, pickle []byte) {
		fuzzOpen(t, zipOf("a/data.pkl", string(pickle), "a/data/0", "0123456789abcdef"))
	})
}
