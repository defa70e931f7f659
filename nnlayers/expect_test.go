package nnlayers_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

func wantClose(t *testing.T, what string, got, want *tensor.Tensor) {
	t.Helper()
	expect.Close(t, what, got, want, expect.Tolerance{Absolute: 1e-5, Relative: 1e-4})
}

func wantDifferent(t *testing.T, what string, a, b *tensor.Tensor) {
	t.Helper()
	if a.AllClose(b, 1e-3, 1e-4) {
		t.Errorf("%s: both are\n%v", what, a)
	}
}

func keysOf(t *testing.T, m module.Module) string {
	t.Helper()
	entries, err := module.Entries(m)
	expect.NoError(t, err)
	var keys []string
	for _, entry := range entries {
		keys = append(keys, entry.Keys...)
	}
	return strings.Join(keys, " ")
}

// allocated returns the bytes that run takes from the Go heap. A block that the tensor pool
// already holds goes unseen, so look for sizes that no other test uses.
func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
