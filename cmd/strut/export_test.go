package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state/onnx"
)

func TestExportWritesAModelWithTheUsualNames(t *testing.T) {
	var out strings.Builder
	path := filepath.Join(t.TempDir(), "model.onnx")
	status := run([]string{"export", "--model", taskModels + "answers", path}, console{out: &out, err: &out})
	if status != 0 || !strings.Contains(out.String(), "takes input_ids, attention_mask") {
		t.Fatalf("status %d: %s", status, &out)
	}
	if outputs := expect.Must(onnx.Import(path)).Outputs(); outputs[1].Name != "end_logits" {
		t.Errorf("the outputs are %v", outputs)
	}
}
