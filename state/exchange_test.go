package state_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// digest is a tensor as expected.json describes it.
type digest struct {
	DType  string
	Shape  []int
	SHA256 string
	TiedTo string `json:"tied_to"`
}

type digests map[string]digest

func digestOf(x *tensor.Tensor) digest {
	return digest{DType: x.DType().String(), Shape: x.Shape(), SHA256: fmt.Sprintf("%x", sha256.Sum256(bitsOf(x)))}
}

func digestsOf(dict state.Dict) digests {
	all := digests{}
	for key, x := range dict {
		all[key] = digestOf(x)
	}
	return all
}

// storedDigests describes a file in its own dtypes, by converting it to safetensors and parsing that by hand.
func storedDigests(t *testing.T, f *state.File) digests {
	path := temp(t, "flat.safetensors")
	expect.NoError(t, f.SaveAs(path))
	data := expect.Must(os.ReadFile(path))
	end := 8 + binary.LittleEndian.Uint64(data)
	var header map[string]struct {
		Offsets [2]int `json:"data_offsets"`
	}
	expect.NoError(t, json.Unmarshal(data[8:end], &header))
	all := digests{}
	for _, e := range f.Entries() {
		at := header[e.Key].Offsets
		all[e.Key] = digest{DType: e.DType, Shape: e.Shape, SHA256: fmt.Sprintf("%x", sha256.Sum256(data[end:][at[0]:at[1]]))}
	}
	return all
}

func expectedIn(t *testing.T, folder string) (expected map[string]digests) {
	expect.NoError(t, json.Unmarshal(expect.Must(os.ReadFile(filepath.Join(folder, "expected.json"))), &expected))
	if len(expected) == 0 {
		t.Fatal("no files are expected")
	}
	return expected
}

func checkFolder(t *testing.T, folder string) {
	for name, want := range expectedIn(t, folder) {
		t.Run(name, func(t *testing.T) {
			f := opened(t, filepath.Join(folder, name))
			equal(t, storedDigests(t, f), want)
			for key, d := range want {
				if _, err := tensor.ParseDType(d.DType); err == nil {
					equal(t, digestOf(expect.Must(f.Tensor(key))), d)
				}
			}
		})
	}
	if _, err := os.Stat("executed"); err == nil {
		t.Error("a pickle was executed")
	}
}

func TestFilesFromPython(t *testing.T) { checkFolder(t, "testdata/python") }

func TestPublicCheckpoints(t *testing.T) {
	checkFolder(t, filepath.Join(environment(t, "STRUT_SHARED"), "checkpoints"))
}

func python(t *testing.T, args ...string) []byte {
	command := exec.Command(environment(t, "STRUT_PYTHON"), append([]string{"testdata/peer.py"}, args...)...)
	command.Stderr = t.Output()
	out, err := command.Output()
	expect.NoError(t, err)
	return out
}

func TestReadsWhatPythonWrites(t *testing.T) {
	folder := t.TempDir()
	python(t, "write", folder)
	checkFolder(t, folder)
}

func TestPythonReadsWhatWeWrite(t *testing.T) {
	environment(t, "STRUT_PYTHON")
	folder, want := t.TempDir(), map[string]digests{}
	expectation := func(name string, d digests) string {
		want[name] = d
		return filepath.Join(folder, name)
	}
	dict := edgeCases()
	for _, extension := range extensions {
		expect.NoError(t, state.Write(expectation("edges"+extension, digestsOf(dict)), dict, state.ShardSize(40)))
	}
	one := state.Dict{"tensor": dict["transposed"]}
	expect.NoError(t, state.Write(expectation("one.npy", digestsOf(one)), one))
	for _, name := range []string{"dtypes.pt", "dtypes.safetensors", "stored.npz"} {
		expect.NoError(t, opened(t, "testdata/python/"+name).SaveAs(expectation(name, expectedIn(t, "testdata/python")[name])))
	}

	m := newTiedNet()
	tied, once := digestsOf(snapshot(m)), digestsOf(snapshot(m))
	head := tied["head.weight"]
	head.TiedTo = "embed.weight"
	tied["head.weight"] = head
	delete(once, "head.weight")
	expect.NoError(t, state.Save(expectation("tied.pt", tied), m))
	expect.NoError(t, state.Save(expectation("tied.safetensors", once), m))

	args := []string{"read"}
	for name := range want {
		args = append(args, filepath.Join(folder, name))
	}
	var got map[string]digests
	expect.NoError(t, json.Unmarshal(python(t, args...), &got))
	equal(t, got, want)
}

func edgeCases() state.Dict {
	dict := state.Dict{
		"scalar": tensor.Scalar(2.5), "empty": tensor.Zeros(0, 3), "transposed": tensor.Randn(2, 3).T(),
		"slice": tensor.Randn(4, 2).Select(0, 2), "expanded": tensor.Randn(2).Expand(3, 2), `é "a"/<b>`: tensor.Ones(1),
		"complex": tensor.Factory{DType: tensor.Complex64}.Randn(2, 3).T(),
	}
	for _, dtype := range []tensor.DType{
		tensor.Bool, tensor.Uint8, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64,
		tensor.Float16, tensor.Float64,
	} {
		dict[dtype.String()] = tensor.Arange(0, 3, 1).To(dtype)
	}
	return dict
}

func TestEverySourceGivesTheSame(t *testing.T) {
	for _, dict := range []state.Dict{edgeCases(), {}, {"empty": tensor.Zeros(0)}, {"scalar": tensor.Scalar(true)}} {
		for _, extension := range extensions {
			path := written(t, "edges"+extension, dict)
			folder, name := filepath.Split(path)
			equal(t, expect.Must(state.Read(path)), dict)

			var zipped bytes.Buffer // A zip's files can only be streamed.
			z := zip.NewWriter(&zipped)
			expect.NoError(t, z.AddFS(os.DirFS(folder)))
			expect.NoError(t, z.Close())
			for _, fsys := range []fs.FS{os.DirFS(folder), expect.Must(zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len())))} {
				f := expect.Must(state.OpenFS(fsys, name))
				equal(t, expect.Must(f.Dict()), dict)
				expect.NoError(t, f.Close())
			}
			if data := expect.Must(os.ReadFile(path)); strings.HasSuffix(name, ".json") {
				expect.Error(t, readBytes(data), "use Open or OpenFS")
			} else {
				equal(t, expect.Must(expect.Must(state.OpenReader(bytes.NewReader(data), int64(len(data)))).Dict()), dict)
			}
		}
	}
}

func TestFormatIsChosenByContent(t *testing.T) {
	for name, format := range map[string]string{
		"zip2.pt": "pytorch", "legacy5.pt": "pytorch-legacy", "dtypes.safetensors": "safetensors", "stored.npz": "npz", "version1.npy": "npy",
	} {
		path := temp(t, "misnamed.npy")
		expect.NoError(t, os.WriteFile(path, expect.Must(os.ReadFile("testdata/python/"+name)), 0o666))
		equal(t, opened(t, path).Format(), format)
	}
}

func TestUnknownObjectsStayInert(t *testing.T) {
	f := opened(t, "testdata/python/zip4.pt")
	kinds := map[string]string{}
	for _, o := range f.Inert() {
		kinds[o.Key] = o.Kind
	}
	equal(t, kinds["trap"], "posix.mkdir")
	equal(t, kinds["args"], "argparse.Namespace")
	equal(t, kinds["record"], "__main__.Pair")
	expect.Error(t, f.Load(&buffers{Tensors: state.Dict{"meta": tensor.Zeros(2, 2)}}), "_rebuild_meta_tensor", "not read")
}

func TestRareDTypes(t *testing.T) {
	f := opened(t, "testdata/python/dtypes.pt")
	values := tensor.FromSlice([]float32{0, 1, 2, 3, 40, 96}, 2, 3)
	for key, dtype := range map[string]tensor.DType{
		"int8": tensor.Int8, "int16": tensor.Int16, "complex64": tensor.Complex64,
		"uint16": tensor.Int32, "uint32": tensor.Int64,
		"float8_e4m3fn": tensor.Float32, "float8_e5m2": tensor.Float32, "float8_e4m3fnuz": tensor.Float32, "float8_e5m2fnuz": tensor.Float32,
	} {
		equal(t, expect.Must(f.Tensor(key)), values.To(dtype))
	}
	_, err := f.Tensor("uint64")
	expect.Error(t, err, "its dtype is uint64", "state.Only")
	m, int8s := &buffers{Tensors: state.Dict{"int8": tensor.Zeros(2, 3)}}, state.Only(func(key string) bool { return key == "int8" })
	expect.Error(t, f.Load(m, int8s), "int8 in the file, float32 in the model")
	expect.NoError(t, f.Load(m, int8s, state.ConvertDTypes()))
	equal(t, m.Tensors["int8"], values)
}

func TestHuggingFaceFolder(t *testing.T) {
	dict := edgeCases()
	for _, name := range []string{"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"} {
		equal(t, slices.Sorted(slices.Values(keysOf(opened(t, filepath.Dir(written(t, name, dict)))))), slices.Sorted(maps.Keys(dict)))
	}
	_, err := state.Open(t.TempDir())
	expect.Error(t, err, "directory", "model.safetensors")
}
