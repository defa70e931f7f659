package dist_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/strut/strut/grad/dist"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func TestStepChecksTheGradientsOfAReplica(t *testing.T) {
	model := nnlayers.NewLinear(1, 1, nnlayers.NoBias())
	replica, err := new(dist.World).Replicate(model)
	if err != nil {
		t.Fatal(err)
	}
	defer replica.Close()
	optimizer := optim.NewSGD(model, 0.1)
	loss := func() *tensor.Tensor { return model.Forward(tensor.Ones(1, 1)).Sum() }
	stepAfter := func(err error, refusal string) {
		t.Helper()
		err = errors.Join(err, optimizer.Step())
		if (err != nil) != (refusal != "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("got %v, want %q", err, refusal)
		}
	}
	stepAfter(replica.Accumulate(loss(), 1), "unfinished")
	stepAfter(replica.Backward(loss(), 1), "")
	stepAfter(replica.Backward(loss(), 1), "not cleared")
	model.Weight.Grad().Zero()
	stepAfter(replica.Backward(loss(), 1), "")
}
