//go:build cuda

package tensor_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestManualNamesEveryOpThatWaitsOnADevice(t *testing.T) {
	device := expect.Accelerator(t)
	driver := expect.Must(purego.Dlopen("libcuda.so.1", purego.RTLD_NOW))
	counter, err := purego.Dlsym(driver, "cudasim_waits")
	if err != nil || os.Getenv("STRUT_CUDA_UNCACHED") == "1" {
		t.Skip("only the stand-in counts waits, and an allocator without its cache adds its own")
	}
	var waits func() uint64
	purego.RegisterFunc(&waits, counter)
	_, section, _ := strings.Cut(string(expect.Must(os.ReadFile("../docs/cuda.md"))), "## Waiting")
	section, _, _ = strings.Cut(section, "\n## ")

	for name, op := range everyOp() {
		listed := regexp.MustCompile("[`.]" + strings.TrimPrefix(name, "Factory.") + "`")
		for _, dtype := range []tensor.DType{tensor.Float32, tensor.Int32} {
			for seed := range uint64(100) {
				_, _, what, refusal := inventorOn(tensor.CPU, dtype, name, seed).call(t, name, op)
				if refusal != nil {
					continue
				}
				v := inventorOn(device, dtype, name, seed)
				tensor.Seed(v.Uint64()) // as call does, whose description would read the operands
				args, before := v.arguments(op), waits()
				outputs, _ := invoke(op, args)
				if len(outputs) > 0 && outputs[0].RequiresGrad() && outputs[0].DType().IsFloat() {
					_ = grad.Backward(outputs[0].Sum()) // it may refuse a changed operand
				}
				if n := waits() - before; n > 0 && !listed.MatchString(section) {
					t.Errorf("%s waits %d times, and docs/cuda.md does not say so", what, n)
				}
				break
			}
		}
	}
}
