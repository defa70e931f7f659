package simd

import (
	"fmt"
	"os"
	"testing"
)

func TestChoosePath(t *testing.T) {
	for name, want := range map[string]string{
		"":       "avx2 <nil>",
		"go":     "go <nil>",
		"avx2":   "avx2 <nil>",
		"avx512": "go strut: STRUT_SIMD=avx512, but this processor has only [go avx2]",
		"sse":    `go strut: STRUT_SIMD="sse" is not one of go, avx2, avx512 and neon`,
	} {
		if got := fmt.Sprint(choosePath(name, []InstructionSet{Go, AVX2})); got != want {
			t.Errorf("STRUT_SIMD=%s gives %s, want %s", name, got, want)
		}
	}
}

func TestPathFollowsEnvironment(t *testing.T) {
	paths, want := Paths(), os.Getenv("STRUT_SIMD")
	t.Logf("available: %v", paths) // CI reads this line
	if want == "" {
		want = paths[len(paths)-1].String()
	}
	if Path().String() != want {
		t.Errorf("path is %v, want %s", Path(), want)
	}
}
