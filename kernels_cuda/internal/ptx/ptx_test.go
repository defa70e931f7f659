package ptx

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestEmbeddedPTXIsCurrent(t *testing.T) {
	sources, err := filepath.Glob("../../src/*.cu")
	if err != nil || len(sources) == 0 {
		t.Skipf("the sources are not beside this binary (%v)", err)
	}
	for _, source := range sources {
		stamp, err := Stamp(source)
		if err != nil {
			t.Fatal(err)
		}
		text, err := Module(strings.TrimSuffix(filepath.Base(source), ".cu"))
		if err != nil || !strings.HasPrefix(text, stamp) {
			t.Errorf(`%s has changed: run "make cuda-ptx" (%v)`, source, err)
		}
		arch, err := Arch(source)
		if err != nil || !strings.Contains(text, fmt.Sprintf("\n.target sm_%d\n", arch)) {
			t.Errorf("%s was not compiled for sm_%d (%v)", source, arch, err)
		}
		// A driver refuses PTX that is newer than itself.
		if !strings.Contains(text, "\n.version 8.0\n") {
			t.Errorf("%s was not compiled by NVRTC 12.0, so some CUDA 12 drivers cannot load it", source)
		}
	}
}
