package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// checkCommand runs a command line, and checks its status and that its output has each of the texts.
func checkCommand(t *testing.T, args []string, status int, texts ...string) {
	t.Helper()
	var out, errs strings.Builder
	if got := run(args, console{out: &out, err: &errs}); got != status {
		t.Errorf("%v: status %d, want %d: %s", args, got, status, &errs)
	}
	if status != 0 && strings.Count(errs.String(), "\n") != 1 {
		t.Errorf("%v: the error is not one line: %q", args, &errs)
	}
	all := strings.Join(strings.Fields(out.String()+errs.String()), " ")
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("%v: output lacks %q: %s", args, text, all)
		}
	}
}

func weightsFile(t *testing.T, name string, dict state.Dict) string {
	path := filepath.Join(t.TempDir(), name)
	if err := state.Write(path, dict); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInspect(t *testing.T) {
	w := tensor.Ones(2, 3)
	path := weightsFile(t, "a.pt", state.Dict{"a": w, "b": w, "\x1b[2J\n": tensor.Scalar(true)})
	checkCommand(t, []string{"inspect", path}, 0, "a float32 [2 3]", "tied to a", `\x1b[2J\n bool []`, "pytorch: 3 tensors, 7 elements")
}

func TestConvert(t *testing.T) {
	const nested = "../../state/testdata/python/legacy2.pt"
	out := filepath.Join(t.TempDir(), "out.safetensors")
	checkCommand(t, []string{"convert", nested, out}, 0, "left out: args (argparse.Namespace)")
	checkCommand(t, []string{"diff", nested, out}, 0, "identical: 13 tensors")
	in := out
	if runtime.GOOS == "windows" { // It cannot replace a file that is open.
		out = filepath.Join(t.TempDir(), "other.safetensors")
	}
	checkCommand(t, []string{"convert", in, out, "--subtree=nested", "--strip-prefix=pair", "--dtype=float16"}, 0)
	checkCommand(t, []string{"inspect", out}, 0, "1.0 float16 [2] by_id.7 float16 [2]", "3 tensors")
	checkCommand(t, []string{"convert", out, out, "--dtype=int64"}, 1, "int64")
	checkCommand(t, []string{"convert", out, out + ".h5"}, 1, `".h5" names no format`)
}

func TestDiff(t *testing.T) {
	a := weightsFile(t, "a.npz", state.Dict{"w": tensor.Ones(2), "s": tensor.Ones(2), "d": tensor.Ones(1), "gone": tensor.Ones(1)})
	b := weightsFile(t, "b.pt", state.Dict{"w": tensor.FromSlice([]float32{1, 4}), "s": tensor.Ones(3), "d": tensor.Ones(1).To(tensor.Int32)})
	checkCommand(t, []string{"diff", a, b}, 1, "w 1 of 2 elements differ, max abs 3, max rel 0.75", "s shape [2] vs [3]",
		"d dtype float32 vs int32; equal values", "gone only in "+a, "differ in 4 tensors")
}

func TestDiffExitsWith2AfterAnError(t *testing.T) {
	a := weightsFile(t, "a.npz", state.Dict{"w": tensor.Ones(2)})
	for _, args := range [][]string{
		{"diff", a, a + ".absent"}, {"diff", a}, {"diff"}, {"diff", a, a, a},
		{"diff", "--fast", a, a}, {"--fast", "diff", a, a},
	} {
		checkCommand(t, args, 2)
	}
}

func TestPrefixThatMatchesNothingIsAnError(t *testing.T) {
	in := weightsFile(t, "in.npz", state.Dict{"net.module.w": tensor.Ones(2), "step": tensor.Ones(1)})
	out := filepath.Join(t.TempDir(), "out.npz")
	convert := func(flags ...string) []string { return append([]string{"convert", in, out}, flags...) }
	checkCommand(t, convert("--strip-prefix=module"), 1, `"module"`, `"net.module.w"`)
	checkCommand(t, convert("--strip-prefix=ne"), 1, "--strip-prefix")
	checkCommand(t, convert("--subtree=net", "--strip-prefix=net"), 1, `"module.w"`)
	checkCommand(t, convert("--subtree=ten", "--strip-prefix=module"), 1, `no key is under "ten"`)
	if _, err := os.Stat(out); err == nil {
		t.Error("a refused conversion wrote its file")
	}
	checkCommand(t, convert("--subtree=net.", "--strip-prefix=module."), 0)
	checkCommand(t, convert("--strip-prefix=net"), 0)
}

func TestVersion(t *testing.T) {
	checkCommand(t, []string{"--version"}, 0, "strut ", runtime.Version())
}

func TestUnreadFilesAreNotIdentical(t *testing.T) {
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	pickle, err := z.Create("a/data.pkl")
	if err != nil {
		t.Fatal(err)
	}
	_, err = pickle.Write([]byte("\x80\x02ctrain\nState\n)R."))
	path := filepath.Join(t.TempDir(), "a.pt")
	if err := errors.Join(err, z.Close(), os.WriteFile(path, archive.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	checkCommand(t, []string{"diff", path, path}, 2, "no tensors that can be read", "train.State")
	checkCommand(t, []string{"convert", path, path}, 1, "no tensors that can be read")
}

func TestFileCommandErrors(t *testing.T) {
	page := filepath.Join(t.TempDir(), "model.safetensors")
	if err := os.WriteFile(page, []byte("<html>Sign in</html>"), 0o666); err != nil {
		t.Fatal(err)
	}
	checkCommand(t, []string{"inspect", page}, 1, "HTML")
	checkCommand(t, []string{"inspect", "absent\n.pt"}, 1, `absent\n.pt`)
	checkCommand(t, []string{"inspect"}, 1, "<file>")
	checkCommand(t, []string{"inspekt"}, 1, "inspekt")
	checkCommand(t, nil, 0, "Usage", "convert")
}

func TestConvertQuantizes(t *testing.T) {
	in := weightsFile(t, "a.pt", state.Dict{"a.weight": tensor.Randn(2, 32), "a.bias": tensor.Randn(2)})
	out := filepath.Join(t.TempDir(), "out.safetensors")
	checkCommand(t, []string{"convert", in, out, "--quantize=Q4_0"}, 0)
	checkCommand(t, []string{"inspect", out}, 0, "a.weight q4_0 [2 32]", "44 B")
	checkCommand(t, []string{"diff", in, out}, 1, "a.weight dtype float32 vs q4_0;", "in 1 tensor")
	checkCommand(t, []string{"convert", out, out, "--quantize=int8"}, 1, "onto itself")
	checkCommand(t, []string{"convert", in, out, "--quantize=q4_k"}, 1, "int8, q8_0 or q4_0")
	checkCommand(t, []string{"convert", in, out, "--quantize"}, 1, `q4_0, not ""`)
	checkCommand(t, []string{"convert", "owner/model", out}, 1, "only to a .gguf file")
	checkCommand(t, []string{"generate", "--model", out, "--chat"}, 1, "neither GGUF nor a folder")
}

func TestConvertLeavesAnotherProgramsConfigAlone(t *testing.T) {
	folder := t.TempDir()
	convert := []string{"convert", "../../nnlayers/zoo/pretrained/testdata/llama", folder}
	checkCommand(t, convert, 0)
	checkCommand(t, convert, 0)
	config, own := filepath.Join(folder, "config.json"), `{"port": 80}`
	if err := os.WriteFile(config, []byte(own), 0o666); err != nil {
		t.Fatal(err)
	}
	checkCommand(t, convert, 1, "is not a model's")
	if got, err := os.ReadFile(config); string(got) != own {
		t.Errorf("the file holds %q (%v)", got, err)
	}
}

func TestWholeModelsGoToGGUFAndBack(t *testing.T) {
	const model = "../../nnlayers/zoo/pretrained/testdata/llama"
	file, folder := filepath.Join(t.TempDir(), "m.gguf"), filepath.Join(t.TempDir(), "back")
	checkCommand(t, []string{"convert", model, file}, 0)
	checkCommand(t, []string{"inspect", file}, 0,
		"blk.0.attn_q.weight bfloat16", "general.architecture = llama", "tokenizer.ggml.tokens = [320 strings]")
	checkCommand(t, []string{"convert", file, folder, "--dtype=bfloat16"}, 0)
	checkCommand(t, []string{"diff", model, folder}, 0, "identical")
	checkCommand(t, []string{"generate", "--model", file, "--prompt=The", "--tokens=2"}, 0, "The")
	if err := os.Truncate(file, 5000); err != nil {
		t.Fatal(err)
	}
	checkCommand(t, []string{"generate", "--model", file}, 1, "truncated")
}
