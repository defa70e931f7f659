package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func corpusFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "corpus.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTrainResumeAndGenerate(t *testing.T) {
	data, out := corpusFile(t, strings.Repeat("a \x1b[2J b c\n", 200)), t.TempDir()
	train := []string{"train", "--data", data, "--embed=4", "--hidden=4", "--layers=1", "--out", out}
	checkCommand(t, append(train, "--steps=2"), 0, "step 2: validation perplexity")
	if written, _ := filepath.Glob(filepath.Join(out, "[el]*")); len(written) != 2 {
		t.Errorf("want events and a loss curve, got %v", written)
	}
	checkCommand(t, train, 1, "already holds a run")
	checkCommand(t, append(train, "--resume", "--steps=3"), 0, "step 3:")

	var stdout, stderr strings.Builder
	run([]string{"train", "--resume", out, "--steps=5", "--json"}, console{out: &stdout, err: &stderr})
	lines := strings.Split(strings.TrimSpace(stdout.String()), "\n")
	var got map[string]float64
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &got); err != nil ||
		len(got) != 4 || got["parameters"] != 185 || got["steps"] != 5 || got["seconds"] <= 0 || got["valid_perplexity"] < 1 {
		t.Errorf("got %v, %v from %s%s", got, err, &stdout, &stderr)
	}
	checkCommand(t, []string{"generate", "--model", out, "--prompt", "c a", "--tokens=200", "--seed=1", "--temperature=100"}, 0, "c a", `\x1b[2J`)
	checkCommand(t, []string{"generate", "--model", out, "--prompt", ""}, 0)
	checkCommand(t, []string{"generate", "--model", ""}, 1, "--model is empty")
	checkCommand(t, []string{"generate", "--model", out, "--prompt", "zebra"}, 1, `"zebra" is not in the model's vocabulary`)
}

func TestTrainNamesBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	fine := corpusFile(t, strings.Repeat("a b c\n", 200))
	for phrase, args := range map[string][]string{
		"nowhere":              {"--data", "nowhere"},
		"train.txt":            {"--data", t.TempDir()},
		"is empty":             {"--data", corpusFile(t, "\ufeff\r\n \n")},
		"too short":            {"--data", corpusFile(t, "a b c\n")},
		"line 2 of":            {"--data", corpusFile(t, "a\ncaf\xe9\n")},
		"--embed":              {"--embed", "0"},
		"--steps":              {"--steps", "-1"},
		"--seed":               {"--seed", "x"},
		`no model "rnn"`:       {"--model", "rnn"},
		`unknown device "tpu"`: {"--device", "tpu"},
		"beyond the limit":     {"--data", fine, "--hidden", "1000000"},
		"needs the run's":      {"--resume"},
		"--data is empty":      {"--data", ""},
		"--out is empty":       {"--data", fine, "--out="},
		"--model is empty":     {"--model", "", "--data", fine},
		"--resume is empty":    {"--resume", "", "--out", "gone"},
		"there is no run":      {"--resume", "--out", "gone"},
	} {
		checkCommand(t, append([]string{"train"}, args...), 1, phrase)
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("a refused run left %v", left)
	}
}
