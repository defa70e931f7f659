//go:build unix && !aix && !solaris

package durable

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

func TestNextWriteRemovesWhatADeadWriterLeft(t *testing.T) {
	folder := filepath.Dir(checkOldFileSurvives(t, "death", exec.Command(os.Args[0])))
	pattern := filepath.Join(folder, temporaryPrefix+"*")
	if left, _ := filepath.Glob(pattern); len(left) != 1 {
		t.Fatalf("the dead writer left %v", left)
	}
	if err := Write(filepath.Join(folder, "other"), megabyte); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(pattern); len(left) != 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLiveWritersKeepTheirFiles(t *testing.T) {
	folder := t.TempDir()
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			for range 10 {
				err := Write(filepath.Join(folder, strconv.Itoa(i)), func(io.Writer) error {
					RemoveStale(folder)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
}
