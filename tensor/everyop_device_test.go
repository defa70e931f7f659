package tensor_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

func TestEveryOpOnADevice(t *testing.T) {
	device := expect.Accelerator(t)
	for name, op := range everyOp() {
		if name == "Factory.Uninitialized" {
			continue // has no values
		}
		t.Run(name, func(t *testing.T) {
			for seed, accepted := uint64(0), 0; seed < 600 && accepted < 2; seed++ {
				v := inventorOn(tensor.CPU, tensor.Float64, name, seed)
				if _, _, _, refusal := v.call(t, name, op); refusal != nil {
					continue
				}
				accepted++
				for _, dtype := range prim.DTypes() {
					expectAsOnCPU(t, device, tensor.DType(dtype), name, op, seed)
				}
			}
		})
	}
}

func inventorOn(device tensor.Device, dtype tensor.DType, name string, seed uint64) *inventor {
	return &inventor{
		Rand:   rand.New(rand.NewPCG(seed, 4)),
		device: device, values: dtype, dtype: dtype, hints: hints[name],
	}
}

// expectAsOnCPU wants the same results and gradients, or a refusal from both.
func expectAsOnCPU(
	t *testing.T, device tensor.Device, dtype tensor.DType, name string, op reflect.Value, seed uint64,
) {
	want, wantGrads, what, wantRefusal := inventorOn(tensor.CPU, dtype, name, seed).call(t, name, op)
	got, grads, _, refusal := inventorOn(device, dtype, name, seed).call(t, name, op)
	if late := device.Synchronize(); late != nil {
		refusal = late
	}
	switch {
	case refusal != nil && wantRefusal != nil:
		return
	case refusal != nil || wantRefusal != nil || len(got) != len(want) || len(grads) != len(wantGrads):
		t.Errorf("%s gives %v %v, and on the CPU %v %v", what, got, refusal, want, wantRefusal)
		return
	}
	for i := range want {
		expect.AsOnCPU(t, what, device, got[i], want[i], 4)
	}
	for i := range wantGrads {
		expect.AsOnCPU(t, "the gradient of "+what, device, grads[i], wantGrads[i], 4)
	}
}
