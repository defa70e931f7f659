package finetune

import (
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func TestEachTaskOnADevice(t *testing.T) {
	device := expect.Accelerator(t)
	for name, newJob := range jobs {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.Steps, j.Batch = 2, 2
			lossesOn := func(device tensor.Device) (losses []float64) {
				j.Device, j.Out = device, t.TempDir()
				j.Progress = func(p Progress) { losses = append(losses, p.Loss) }
				finish(t, j)
				saved := expect.Must(filepath.Glob(filepath.Join(j.Out, "*.safetensors")))
				expect.Must(state.Read(saved[0]))
				return losses
			}
			expect.CloseSlices(t, "the losses", lossesOn(device), lossesOn(tensor.CPU),
				expect.Tolerance{Relative: 1e-3})
		})
	}
}
