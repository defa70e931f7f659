package pretrained_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func llamaCpp(t *testing.T, arguments ...string) {
	python := os.Getenv("STRUT_LLAMA_PYTHON")
	if python == "" {
		t.Skip("set STRUT_LLAMA_PYTHON to a Python with gguf and llama_cpp")
	}
	arguments = append([]string{"-B", "testdata/llamacpp.py"}, arguments...)
	if out, err := exec.CommandContext(t.Context(), python, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out[max(len(out)-3000, 0):])
	}
}

// llama.cpp keeps keys and values in float16. With 8 bits or fewer both sides also round each
// layer's input, and not in the same way.
const denseShare, quantizedShare = 0.005, 0.05

// checkRecorded holds a model and a tokenizer to what llama.cpp made of a file.
func checkRecorded(t *testing.T, file string, model pretrained.LanguageModel, tokenizer *pretrained.Tokenizer, share float64) {
	t.Helper()
	want := expect.Must(state.Read(file + ".npz"))
	checkWithin(t, filepath.Base(file), model.Forward(want["ids"].Unsqueeze(0)).Squeeze(0), want["logits"], share)
	for i := 0; i == 0 || want[fmt.Sprint("text.", i)] != nil; i++ {
		text := string(tensor.ToSlice[uint8](want[fmt.Sprint("text.", i)]))
		got, want := tokenizer.Encode(text), tensor.ToSlice[int64](want[fmt.Sprint("tokens.", i)])
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q has the ids\n%v, and in llama.cpp\n%v", filepath.Base(file), text, got, want)
		}
	}
}

func TestExchangeWithLlamaCpp(t *testing.T) {
	folder := t.TempDir()
	llamaCpp(t, "write", folder)
	each := func(part string, count int, check func(file string, model pretrained.LanguageModel)) {
		files := expect.Must(filepath.Glob(filepath.Join(folder, part, "*.gguf")))
		if len(files) != count {
			t.Fatalf("%s has %d files", part, len(files))
		}
		for _, file := range files {
			check(file, load[pretrained.LanguageModel](t, file, pretrained.Mapped()))
		}
	}
	each("tokenizers", 10, func(file string, model pretrained.LanguageModel) {
		checkRecorded(t, file, model, loadTokenizer(t, file), denseShare)
	})
	each("types", 11, func(file string, model pretrained.LanguageModel) {
		checkRecorded(t, file, model, loadTokenizer(t, file), quantizedShare)
		want := expect.Must(state.Read(file + ".npz"))
		for key, got := range expect.Must(state.Read(file)) {
			expect.Close(t, file+": "+key, got.Dequantize().To(tensor.Float32), want[key], expect.Tolerance{Absolute: 1e-7})
		}
		weight := expect.Must(module.Lookup[*grad.Parameter](model, "model.layers.0.self_attn.q_proj.weight"))
		if isDense := weight.Stored().Encoding() == tensor.Dense; isDense != (filepath.Base(file) == "F32.gguf") {
			t.Errorf("%s gives a %v", file, weight)
		}
	})

	// Going through a folder leaves nothing of the first file to be passed on.
	var written []string
	var checks []func()
	each("models", 7, func(file string, model pretrained.LanguageModel) {
		checkRecorded(t, file, model, loadTokenizer(t, file), denseShare)
		expect.NoError(t, pretrained.Save(file+".folder", model, loadTokenizer(t, file)))
		tokenizer := loadTokenizer(t, file+".folder")
		for encoding, share := range map[tensor.Encoding]float64{
			tensor.Dense: denseShare, tensor.Q8_0: quantizedShare, tensor.Q4_0: quantizedShare,
		} {
			model, path := load[pretrained.LanguageModel](t, file+".folder"), fmt.Sprintf("%s.%v.gguf", file, encoding)
			if encoding != tensor.Dense {
				expect.Must(module.Quantize(model, encoding))
			}
			expect.NoError(t, pretrained.Save(path, model, tokenizer))
			written = append(written, path)
			checks = append(checks, func() { checkRecorded(t, path, model, tokenizer, share) })
		}
	})
	llamaCpp(t, append([]string{"run"}, written...)...)
	for _, check := range checks {
		check()
	}
}

func TestLlamaCppRunsAPublishedModel(t *testing.T) {
	if os.Getenv("STRUT_HUB") != "1" || os.Getenv("STRUT_LLAMA_PYTHON") == "" {
		t.Skip("set STRUT_HUB=1 and STRUT_LLAMA_PYTHON")
	}
	const name = "HuggingFaceTB/SmolLM2-135M-Instruct"
	path, tokenizer := filepath.Join(t.TempDir(), "smol.gguf"), loadTokenizer(t, name)
	expect.NoError(t, pretrained.Save(path, load[module.Module](t, name, pretrained.Quantized(tensor.Q8_0)), tokenizer))
	llamaCpp(t, "run", path)
	checkRecorded(t, path, load[pretrained.LanguageModel](t, path, pretrained.Mapped()), tokenizer, quantizedShare)
}
