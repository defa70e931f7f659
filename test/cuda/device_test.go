//go:build cuda

package cuda_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func openGPU(t *testing.T) tensor.Device {
	t.Helper()
	gpu, err := tensor.OpenDevice("cuda")
	if err != nil {
		t.Fatalf(`%v; "make test-cuda" runs these tests without a GPU`, err)
	}
	return gpu
}

// wantNear takes tolerance as absolute up to 1, and as relative above.
func wantNear(t *testing.T, what string, got, want *tensor.Tensor, tolerance float64) {
	t.Helper()
	expect.Close(t, what, got, want,
		expect.Tolerance{Absolute: tolerance, Relative: tolerance, EqualNaN: true})
}

func TestStartsWithoutADevice(t *testing.T) {
	if os.Getenv("STRUT_NO_DEVICE") != "" {
		_, err := tensor.OpenDevice("cuda")
		fmt.Println(err, tensor.Ones(3).Sum().Item())
		return
	}
	cases := map[string]string{"CUDA_VISIBLE_DEVICES=": "no CUDA device: the NVIDIA driver sees no GPU"}
	if _, err := exec.LookPath("nvidia-smi"); err != nil {
		cases["LD_LIBRARY_PATH="] = "no CUDA device: the NVIDIA driver (libcuda.so.1) is not installed 3"
	}
	for setting, want := range cases {
		child := exec.Command(os.Args[0], "-test.run=^TestStartsWithoutADevice$")
		child.Env = append(os.Environ(), "STRUT_NO_DEVICE=1", setting)
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("with %s: %v\n%s", setting, err, output)
		}
	}
}

func TestDevicesAreNamedAndCompared(t *testing.T) {
	first, err := tensor.OpenDevice("cuda:0")
	if err != nil || first != openGPU(t) || first.String() != "cuda:0" {
		t.Errorf("got %v, %v", first, err)
	}
	_, err = tensor.OpenDevice("cuda:99")
	expect.Error(t, err, "no CUDA device with index 99")
}

func TestMixingDevicesNamesTheOpAndBoth(t *testing.T) {
	x := tensor.Factory{Device: openGPU(t)}.Ones(2, 2)
	err := tensor.Try(func() { x.MatMul(tensor.Ones(2, 2)) })
	expect.Error(t, err, "MatMul", "on cuda:0", "on cpu")
	if !errors.Is(err, tensor.ErrMixedDevices) {
		t.Errorf("the cause of %v is not ErrMixedDevices", err)
	}
}

func TestTwoDevices(t *testing.T) {
	first := openGPU(t)
	second, err := tensor.OpenDevice("cuda:1")
	if err != nil {
		t.Skip(err)
	}
	x := tensor.Randn(4, 4)
	a := x.ToDevice(first).RequireGrad()
	b := a.Exp().ToDevice(second)
	expect.Error(t, tensor.Try(func() { a.Add(b) }), "on cuda:0", "on cuda:1")
	expect.NoError(t, grad.Backward(b.MatMul(b).Sum()))

	expect.NoError(t, grad.Backward(x.RequireGrad().Exp().MatMul(x.Exp()).Sum()))
	if a.Grad().Device() != first {
		t.Errorf("the gradient is on %v", a.Grad().Device())
	}
	wantNear(t, "the gradient", a.Grad(), x.Grad(), 1e-5)
}

func TestBadIndexBecomesAnError(t *testing.T) {
	gpu := openGPU(t)
	table := tensor.Factory{Device: gpu}.Ones(5, 3)
	lookUp := func(ids ...int64) float64 {
		return table.Embedding(tensor.FromSlice(ids, len(ids)).ToDevice(gpu)).Sum().Item()
	}
	expect.Error(t, tensor.Try(func() { lookUp(1, 7) }), "index 7 is out of range for a dimension of size 5")
	if got := lookUp(1, 4); got != 6 {
		t.Errorf("afterwards the sum is %v", got)
	}
}

func TestManyGoroutines(t *testing.T) {
	const workers, steps = 8, 20
	devices := []tensor.Device{openGPU(t), openGPU(t)}
	if second, err := tensor.OpenDevice("cuda:1"); err == nil {
		devices[1] = second
	}
	shared := grad.NewParameter(tensor.Factory{Device: devices[0]}.Ones(16, 16))
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for range steps {
				device := devices[worker%2]
				x := tensor.Full(float64(worker), 4, 16).ToDevice(device)
				loss := x.MatMul(shared.Value().ToDevice(device)).Sum()
				if err := grad.Backward(loss); err != nil || loss.Item() != float64(worker*4*16*16) {
					t.Errorf("worker %d got %v, %v", worker, loss, err)
				}
			}
		})
	}
	group.Wait()
	wantNear(t, "the summed gradient", shared.Grad(), tensor.Full(4*steps*workers*(workers-1)/2, 16, 16), 0)
}
