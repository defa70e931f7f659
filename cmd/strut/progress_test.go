package main

import (
	"io"
	"strings"
	"testing"
)

func TestBarsAreDrawnOnlyOnATerminal(t *testing.T) {
	data := corpusFile(t, strings.Repeat("a b c\n", 500))
	for _, terminal := range []bool{false, true} {
		var errs strings.Builder
		args := []string{"train", "--data", data, "--embed=4", "--hidden=4", "--steps=2", "--out", t.TempDir()}
		status := run(args, console{out: io.Discard, err: &errs, errIsTerminal: terminal})
		drawn := strings.Contains(errs.String(), "tokens/s")
		if status != 0 || drawn != terminal || !terminal && errs.Len() > 0 {
			t.Errorf("terminal %v: status %d, standard error %q", terminal, status, &errs)
		}
	}
}
