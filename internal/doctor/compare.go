package doctor

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/tensor"
)

// tolerances are relative to an element's size plus the typical size of its tensor's. That of
// float32 is too tight for TF32. Integers have none.
var tolerances = map[tensor.DType]float64{
	tensor.Float64: 1e-10, tensor.Float32: 5e-5, tensor.Float16: 5e-3, tensor.BFloat16: 4e-2,
}

// A result is a tensor on its way between processes.
type result struct {
	Name    string
	Shape   []int
	IsFloat bool
	Values  []byte // float64s, since JSON has no NaN
}

func resultOf(name string, t *tensor.Tensor) result {
	r := result{Name: name, Shape: t.Shape(), IsFloat: t.DType().IsFloat()}
	for _, value := range tensor.ToSlice[float64](t.Detach().ToDevice(tensor.CPU).To(tensor.Float64)) {
		r.Values = binary.LittleEndian.AppendUint64(r.Values, math.Float64bits(value))
	}
	return r
}

func (r result) values() (values []float64) {
	for bytes := range slices.Chunk(r.Values, 8) {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(bytes)))
	}
	return values
}

// compare returns the largest error as a share of the tolerance, or the first difference. It uses
// no kernel. No trial has a NaN or an infinity among its right results, so either is a difference.
func compare(got, want []result, tolerance float64) (share float64, err error) {
	if len(got) != len(want) || len(want) == 0 {
		return 0, fmt.Errorf("there are %d results, and the reference has %d", len(got), len(want))
	}
	for i, w := range want {
		if !slices.Equal(got[i].Shape, w.Shape) {
			return 0, fmt.Errorf("%s has the shape %v, and the reference %v",
				w.Name, got[i].Shape, w.Shape)
		}
		gotValues, wantValues := got[i].values(), w.values()
		typical := rootMeanSquare(wantValues)
		for j, expected := range wantValues {
			miss, allowed := math.Abs(gotValues[j]-expected), 0.0
			if w.IsFloat {
				allowed = tolerance * (math.Abs(expected) + typical)
			}
			if !(miss <= allowed) || math.IsInf(expected, 0) {
				return 0, fmt.Errorf("element %d of %s %v is %.8g, and the reference has %.8g",
					j, w.Name, w.Shape, gotValues[j], expected)
			}
			if miss > 0 {
				share = max(share, miss/allowed)
			}
		}
	}
	return share, nil
}

func rootMeanSquare(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value * value
	}
	return math.Sqrt(sum / float64(len(values)))
}
