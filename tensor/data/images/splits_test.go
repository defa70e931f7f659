package images_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor/data/images"
)

func TestSplitsAreNotTakenForClasses(t *testing.T) {
	open := func(subfolders ...string) error {
		dir := t.TempDir()
		for _, name := range subfolders {
			sub := filepath.Join(dir, name)
			expect.NoError(t, errors.Join(os.MkdirAll(sub, 0o777), os.WriteFile(filepath.Join(sub, "a.png"), nil, 0o666)))
		}
		_, err := images.OpenFolder(dir)
		return err
	}
	expect.Error(t, open("train/cat", "train/dog", "Test/cat"), "splits, not classes")
	expect.NoError(t, open("train", "bus"))
}
