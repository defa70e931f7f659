//go:build cuda

package dist

import (
	"fmt"
	"os"
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// TestNetworkFault needs the stand-in NCCL, which tells the last rank alone. The others hang
// until the launcher ends them, so test/mpi/ranks.sh looks for the line that it prints.
func TestNetworkFault(t *testing.T) {
	if os.Getenv("CUDASIM_NCCL_FAULT") == "" {
		t.Skip("needs the stand-in NCCL with a fault")
	}
	const reason = "the stand-in lost a peer (result 6): the cable was pulled"
	onRanks(t, reason, func(w *World) error {
		device, err := deviceOf(w)
		if err != nil {
			return err
		}
		f := tensor.Factory{Device: device}
		model := newNet(0, f)
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		err = replica.Backward(model.loss(f.Ones(2, 4), 0, 2), 2)
		switch {
		case err != nil:
		case w.Rank() == w.Size()-1 && os.Getenv("CUDASIM_NCCL_EARLY") != "":
			_, err = w.Any(false) // waits in MPI for ranks that wait for their GPUs
		default:
			err = device.Synchronize()
		}
		for _, later := range []error{
			optim.NewSGD(model, 1).Step(), state.Save(t.TempDir()+"/net.safetensors", model),
		} {
			if wrong := expect(later, reason); wrong != nil {
				t.Error(wrong)
			}
		}
		return err
	})
	fmt.Println("the fault ended the rank; mistakes:", t.Failed())
	os.Exit(1) // as a program does, without ending MPI
}
