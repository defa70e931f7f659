package test

import (
	"cmp"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/test/internal/replay"
)

// Embedded, so that a compiled test binary runs from any folder.
//
//go:embed reference/cases/*.jsonl.gz
var ownCases embed.FS

// A case that passes by refusing checks no gradient, so their number must not grow unnoticed.
const mostRefusing = 58

// TestReference replays programs whose results were recorded in PyTorch: those in
// the folder STRUT_CASES, on the device STRUT_DEVICE. See reference/README.md.
func TestReference(t *testing.T) {
	device, err := tensor.OpenDevice(cmp.Or(os.Getenv("STRUT_DEVICE"), "cpu"))
	if err != nil {
		t.Fatal(err)
	}
	folder := casesFolder(t)
	files, err := fs.Glob(folder, "*.jsonl.gz")
	if err != nil || len(files) == 0 {
		t.Fatalf("no *.jsonl.gz file in STRUT_CASES=%q", os.Getenv("STRUT_CASES"))
	}
	passed, refusing := 0, 0
	for _, file := range files {
		cases, err := replay.Read(folder, file)
		if err != nil {
			t.Error(err)
		}
		for _, c := range cases {
			t.Run(strings.TrimSuffix(file, ".jsonl.gz")+"/"+c.Name, func(t *testing.T) {
				byRefusing, err := c.Run(device)
				if err != nil {
					t.Fatal(err)
				}
				passed++
				if byRefusing {
					refusing++
				}
			})
		}
	}
	t.Logf("%d cases pass, %d of them by refusing a gradient", passed, refusing) // .ci/lib.sh reads this
	if os.Getenv("STRUT_CASES") == "" && refusing > mostRefusing {
		t.Errorf("%d cases pass by refusing a gradient, and only %d may", refusing, mostRefusing)
	}
}

func casesFolder(t *testing.T) fs.FS {
	name := os.Getenv("STRUT_CASES")
	if name == "" {
		folder, err := fs.Sub(ownCases, "reference/cases")
		if err != nil {
			t.Fatal(err)
		}
		return folder
	}
	if _, err := os.Stat(name); err != nil && !filepath.IsAbs(name) {
		name = filepath.Join("..", name) // go test starts in this package, one below the repository's root
	}
	return os.DirFS(name)
}
