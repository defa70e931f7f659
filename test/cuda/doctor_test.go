//go:build cuda

package cuda_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	kernelscuda "github.com/strut/strut/kernels_cuda"
)

// wantDoctor runs the doctor on the GPU with a further variable, and looks for phrases.
func wantDoctor(t *testing.T, setting string, families []string, status int, phrases ...string) {
	t.Helper()
	program := os.Getenv("STRUT_COMMAND")
	if program == "" {
		t.Skip("set STRUT_COMMAND to a strut that was built with the tag cuda")
	}
	doctor := exec.Command(program, append([]string{"doctor", "--device=cuda"}, families...)...)
	doctor.Env = append(os.Environ(), strings.Fields(setting)...)
	output, err := doctor.CombinedOutput()
	if doctor.ProcessState.ExitCode() != status {
		t.Fatalf("%s: got %v, want the status %d\n%s", setting, err, status, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(output), phrase) {
			t.Errorf("%s: the output lacks %q\n%s", setting, phrase, output)
		}
	}
}

func needStandIn(t *testing.T) {
	if !strings.Contains(fmt.Sprint(kernelscuda.Describe(0)), "Stand-in") {
		t.Skip("this needs the stand-in driver")
	}
}

// A new module needs a trial in internal/doctor.
func TestDoctorLaunchesEveryModule(t *testing.T) {
	needStandIn(t) // a GPU may be too old for some
	wantDoctor(t, "", nil, 0, "from every module", "libcuda.so.1, for CUDA 1", "cuda passed every check")
}

func TestDoctorSaysWhyThereIsNoGPU(t *testing.T) {
	wantDoctor(t, "CUDA_VISIBLE_DEVICES=", nil, 1, "SIMD path", "nothing was checked", "sees no GPU")
}

func TestDoctorOnVolta(t *testing.T) {
	needStandIn(t)
	wantDoctor(t, "CUDASIM_CAPABILITY=7", []string{"recurrent"}, 0,
		"compute capability 7.0", "libcublas.so.12", "no bfloat16 products")
}
