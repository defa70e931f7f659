package pytorch

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/state/internal/stored"
)

// The pickle is within the limit on its size, and past the one on its values in memory.
func TestWriteRefusesWhatWouldNotOpen(t *testing.T) {
	o := stored.Output{DType: stored.Uint8, Shape: make([]int, stored.MaxRank), Write: func(io.Writer) error { return nil }}
	err := Write(io.Discard, slices.Repeat([]stored.Output{o}, 40_000))
	if err == nil || !strings.Contains(err.Error(), "would not open again: the pickle expands") {
		t.Errorf("got the error %v", err)
	}
}
