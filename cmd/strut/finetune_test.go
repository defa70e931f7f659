package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor/data/tables"
)

func finetuneLine(t *testing.T, model, file, content string) (args []string, out string) {
	data, out := filepath.Join(t.TempDir(), file), t.TempDir()
	expect.NoError(t, os.WriteFile(data, []byte(content), 0o666))
	return []string{"finetune", "--model", tinyModels + model, "--data", data, "--out", out, "--steps=2"}, out
}

func TestFinetuneAClassifier(t *testing.T) {
	args, _ := finetuneLine(t, "bert", "a.csv",
		"text,p,q\none,x,u\ntwo,x,v\nthree,x,u\nfour,y,v\nfive,y,u\nsix,y,v\n")
	checkCommand(t, args, 1, "--label")
	args = append(args, "--label=p")
	checkCommand(t, args, 0, "held-out examples: accuracy")
	checkCommand(t, append(args, "--json"), 0, `"macro_f1":`)
	checkCommand(t, append(args, "--seed=1"), 1, "holds a run with seed")
}

func TestFinetuneADecoder(t *testing.T) {
	args, out := finetuneLine(t, "llama", "a.txt", "To be, or not to be, that is the question.")
	checkCommand(t, append(args, "--max-length=4"), 0, "perplexity")
	checkCommand(t, []string{"generate", "--model", out, "--prompt=To", "--tokens=2"}, 0, "To")
}

func TestAskColumn(t *testing.T) {
	var columns tables.Columns
	unknown, in := &tables.ColumnError{Role: "label"}, bufio.NewReader(strings.NewReader(" p\r\n"))
	if !askColumn(t.Context(), in, io.Discard, unknown, &columns) || columns.Label != "p" {
		t.Errorf("the answer gave %+v", columns)
	}
	if askColumn(t.Context(), in, io.Discard, unknown, &columns) {
		t.Error("the end of the input was taken for an answer")
	}
}
