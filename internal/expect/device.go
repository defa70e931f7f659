package expect

import (
	"cmp"
	"os"
	"testing"

	"github.com/strut/strut/tensor"
)

// Device returns the device that STRUT_DEVICE names, by default the CPU.
func Device(t testing.TB) tensor.Device {
	t.Helper()
	device, err := tensor.OpenDevice(cmp.Or(os.Getenv("STRUT_DEVICE"), "cpu"))
	NoError(t, err)
	return device
}

// Accelerator is Device for a test that compares it with the CPU, and skips that on the CPU.
func Accelerator(t testing.TB) tensor.Device {
	t.Helper()
	device := Device(t)
	if device == tensor.CPU {
		t.Skip("set STRUT_DEVICE=cuda, and build with the tag cuda")
	}
	return device
}

// AsOnCPU fails the test unless got is on device, and has the dtype, the shape and nearly the
// values of want. Floats may be off by so many roundings of their dtype, at the size of the
// largest value or of 1.
func AsOnCPU(
	t testing.TB, what string, device tensor.Device, got, want *tensor.Tensor, roundings float64,
) {
	t.Helper()
	if got == nil || want == nil {
		if got != want {
			t.Errorf("%s is %v, and on the CPU %v", what, got, want)
		}
		return
	}
	if got.Device() != device || got.DType() != want.DType() {
		t.Errorf("%s is %v on %v, want %v on %v", what, got.DType(), got.Device(), want.DType(), device)
		return
	}
	got, want = got.Detach().ToDevice(tensor.CPU).Dequantize(), want.Detach().Dequantize()
	if want.DType().IsComplex() {
		got, want = got.ViewAsReal(), want.ViewAsReal()
	}
	tolerance := Tolerance{EqualNaN: true, Absolute: roundings * rounding[want.DType()]}
	if finite := want.MaskedSelect(want.IsFinite()).To(tensor.Float64); finite.Numel() > 0 {
		tolerance.Absolute *= max(1, finite.Abs().Amax().Item())
	}
	Close(t, what, got, want, tolerance)
}

// rounding is generous for the wide dtypes, whose functions are not rounded correctly.
var rounding = map[tensor.DType]float64{
	tensor.Float64: 1e-13, tensor.Float32: 1e-6, tensor.Float16: 0x1p-11, tensor.BFloat16: 0x1p-8,
}
