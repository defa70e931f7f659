package metrics_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/strut/strut/state/metrics"
)

func Example() {
	folder, _ := os.MkdirTemp("", "run")
	defer os.RemoveAll(folder)
	log, err := metrics.NewLog(folder, 0)
	if err != nil {
		fmt.Println(err)
		return
	}
	loss := metrics.Curve{Name: "train", Steps: []int{1, 2}, Values: []float64{2.5, 1.25}}
	fmt.Println(log.Scalar("loss/train", 1, 2.5), log.Close(), metrics.Plot(filepath.Join(folder, "loss.png"), "loss", loss))
	// Output: <nil> <nil> <nil>
}

func TestTensorBoardReadsAResumedRun(t *testing.T) {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" {
		t.Skip("set STRUT_PYTHON to an interpreter with tensorboard")
	}
	folder := t.TempDir()
	for _, first := range []int{1, 300} { // the second run does step 300 again
		log, err := metrics.NewLog(folder, first)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(log.Scalar("loss/é", first, float64(first)), log.Scalar("loss/é", first+299, 0.5), log.Close()); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command(python, "-c", `import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
print([(e.step, e.value) for e in EventAccumulator(sys.argv[1]).Reload().Scalars("loss/é")])`, folder).CombinedOutput()
	if want := "[(1, 1.0), (300, 300.0), (599, 0.5)]"; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %s, %v; want %s", out, err, want)
	}
}

func TestPlotKeepsTextAsTextAndSkipsNaN(t *testing.T) {
	path := filepath.Join(t.TempDir(), "loss.svg")
	curve := metrics.Curve{Name: "<b>$x$", Steps: []int{1, 2, 3}, Values: []float64{3, math.NaN(), 1}}
	if err := metrics.Plot(path, "a\x1bb", curve, metrics.Curve{Name: "empty"}, metrics.Curve{Name: "\xff", Steps: []int{1}, Values: []float64{2}}); err != nil {
		t.Fatal(err)
	}
	if svg, _ := os.ReadFile(path); !strings.Contains(string(svg), "&lt;b&gt;$x$") || !strings.Contains(string(svg), `a\x1bb`) || !utf8.Valid(svg) {
		t.Errorf("the names are not there as text: %s", svg)
	}
	if curve.Steps = nil; metrics.Plot(path, "loss", curve) == nil {
		t.Error("values without steps were drawn")
	}
}

func TestPlotDrawsADivergedOrFlatRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "loss.svg")
	for _, values := range [][]float64{
		{1e30, 1e30}, {-1e17, -1e17}, {-1e308, 1e308}, {-3e38, 3e38}, {100, math.Nextafter(100, 101)}, {0, 0}, {0, 5e-324}, {1e-20, 1e-20},
	} {
		if err := metrics.Plot(path, "loss", metrics.Curve{Steps: []int{1, 2}, Values: values}); err != nil {
			t.Errorf("%v: %v", values, err)
		}
	}
}

func TestPlotLeavesAFileOfAnotherFormatAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "loss.csv")
	if err := os.WriteFile(path, []byte("1,2.5"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := metrics.Plot(path, "loss")
	if kept, _ := os.ReadFile(path); err == nil || string(kept) != "1,2.5" {
		t.Errorf("got %v, and the file holds %q", err, kept)
	}
}
