package test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// TestONNX runs each folder under STRUT_ONNX_CASES, in the layout of ONNX's own node tests.
func TestONNX(t *testing.T) {
	root := cmp.Or(os.Getenv("STRUT_ONNX_CASES"), "testdata/onnx")
	tolerance := expect.Tolerance{
		EqualNaN: true, Relative: 1e-3,
		Absolute: expect.Must(strconv.ParseFloat(cmp.Or(os.Getenv("STRUT_ONNX_ATOL"), "1e-7"), 64)),
	}
	device := expect.Device(t)
	var passed, refused int
	folders := slices.DeleteFunc(expect.Must(os.ReadDir(root)), func(e os.DirEntry) bool { return e.Type().IsRegular() })
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			model, err := onnx.Import(filepath.Join(root, folder.Name(), "model.onnx"))
			if errors.Is(err, onnx.ErrUnsupported) {
				refused++
				t.Skip(err)
			}
			expect.NoError(t, err)
			expect.NoError(t, module.ToDevice(model, device))
			sets := expect.Must(filepath.Glob(filepath.Join(root, folder.Name(), "test_data_set_*")))
			if len(sets) == 0 {
				t.Fatal("it has no test_data_set_0")
			}
			for _, set := range sets {
				checkONNX(t, model, set, device, tolerance)
			}
			if !t.Failed() {
				passed++
			}
		})
	}
	if t.Logf("%d of %d cases pass, and %d are refused", passed, len(folders), refused); len(folders) == 0 {
		t.Errorf("%s has no cases", root)
	}
}

func checkONNX(t *testing.T, model *onnx.Model, set string, device tensor.Device, tolerance expect.Tolerance) {
	read := func(side string, i int) *tensor.Tensor {
		value, err := onnx.ReadTensor(filepath.Join(set, fmt.Sprintf("%s_%d.pb", side, i)))
		expect.NoError(t, err)
		return value
	}
	inputs := map[string]*tensor.Tensor{}
	for i, port := range model.Inputs() {
		inputs[port.Name] = read("input", i).ToDevice(device)
	}
	var outputs map[string]*tensor.Tensor
	var err error
	grad.InferAll(func(...*tensor.Tensor) []*tensor.Tensor {
		outputs, err = model.Run(t.Context(), inputs)
		return nil
	})
	expect.NoError(t, err)
	for i, port := range model.Outputs() {
		got, want := outputs[port.Name], read("output", i)
		switch {
		case got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()):
			t.Errorf("%s is %v%v, want %v%v", port.Name, got.DType(), got.Shape(), want.DType(), want.Shape())
		case want.DType().IsFloat():
			expect.Close(t, port.Name, got, want, tolerance)
		case !slices.Equal(tensor.ToSlice[int64](got), tensor.ToSlice[int64](want)):
			t.Errorf("%s is %v, want %v", port.Name, got, want)
		}
	}
}
