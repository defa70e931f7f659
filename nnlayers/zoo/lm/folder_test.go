package lm

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func wantRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

// startTogether returns the names of the folders of those runs that started.
func startTogether(t *testing.T, opts ...Option) []string {
	config := Config{Data: textFile(t, verses(400)), Embed: 4, Hidden: 4, Layers: 1}
	folder, names := filepath.Join(t.TempDir(), "runs"), make([]string, 4)
	var group sync.WaitGroup
	for i := range names {
		group.Go(func() {
			if run, err := Start(folder, config, tensor.CPU, opts...); err == nil {
				names[i] = filepath.Base(run.Folder())
			}
		})
	}
	group.Wait()
	return slices.Sorted(slices.Values(names))
}

func TestRunsThatStartTogetherShareNoFolder(t *testing.T) {
	if got := startTogether(t, Numbered()); !slices.Equal(got, []string{"1", "2", "3", "4"}) {
		t.Errorf("numbered runs took %q", got)
	}
	if got := startTogether(t); !slices.Equal(got, []string{"", "", "", "runs"}) {
		t.Errorf("runs with one folder took %q", got)
	}
}

func TestSecondResumeDoesNotUndoTheFirst(t *testing.T) {
	first := start(t, Config{Data: textFile(t, verses(400)), Steps: 1})
	second, err := Resume(first.Folder(), Config{}, tensor.CPU)
	expect.NoError(t, err)
	expect.NoError(t, first.Train(t.Context(), func(Report) {
		wantRefusal(t, second.Train(t.Context(), func(Report) {}), "is in use")
		wantRefusal(t, second.SaveIn(first.Folder()), "is in use")
	}))
	saved := checkpointOf(t, first)
	wantRefusal(t, second.Train(t.Context(), func(Report) {}), "since this one read it")
	if !bytes.Equal(saved, checkpointOf(t, first)) {
		t.Error("the checkpoint changed")
	}
	expect.NoError(t, second.SaveIn(t.TempDir()))
	expect.NoError(t, second.Train(t.Context(), func(Report) {}))
}
