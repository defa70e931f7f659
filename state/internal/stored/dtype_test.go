package stored

import (
	"testing"

	"github.com/strut/strut/internal/prim"
)

func TestFilesHoldEveryDTypeAsItIs(t *testing.T) {
	for _, dtype := range prim.DTypes() {
		inFile := DType(dtype.String())
		if inFile.Size() != dtype.Size() || !dtype.Is(facts[inFile].kind) {
			t.Errorf("%v has no row in facts, or one that differs from internal/prim's", dtype)
		}
		if inFile.Widened() != inFile {
			t.Errorf("%v would load as %v: take it out of Widened", dtype, inFile.Widened())
		}
	}
}
