package correct

import (
	"testing"

	"github.com/strut/strut/tensor"
)

func TestPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	tensor.Ones(2).Add(tensor.Ones(3))
}
