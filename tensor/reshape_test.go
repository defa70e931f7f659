package tensor_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/tensor"
)

// evenlySpaced reports whether some strides visit locations, in row-major order of shape.
func evenlySpaced(locations, shape []int) bool {
	for i, location := range locations {
		want, run := locations[0], 1
		for _, size := range slices.Backward(shape) {
			if size > 1 {
				want += i / run % size * (locations[run] - locations[0])
			}
			run *= size
		}
		if location != want {
			return false
		}
	}
	return true
}

func TestViewExistsExactlyWhenStridesAllow(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	storage := tensor.Factory{DType: tensor.Int64}.Arange(0, 400, 1) // each element is its location
	views, copies := 0, 0
	for range 3000 {
		var shape, strides []int
		for range rng.IntN(5) {
			shape = append(shape, 1+rng.IntN(4))
			strides = append(strides, []int{0, 1, 2, 3, 4, 6, 8, 12, 24}[rng.IntN(9)])
		}
		x := storage.AsStrided(shape, strides, rng.IntN(5))
		var target []int
		for left := x.Numel(); left > 1 || rng.IntN(4) == 0; {
			if size := 1 + rng.IntN(left); left%size == 0 && (size > 1 || len(target) < 4) {
				target, left = append(target, size), left/size
			}
		}

		locations, reshaped := tensor.ToSlice[int](x), x.Reshape(target...)
		if !slices.Equal(reshaped.Shape(), target) ||
			!slices.Equal(tensor.ToSlice[int](reshaped), locations) {
			t.Fatalf("%v with strides %v as %v is %v", shape, strides, target, reshaped)
		}
		possible, err := evenlySpaced(locations, target), tensor.Try(func() { x.View(target...) })
		if possible != (reshaped.Base() == storage) || possible != (err == nil) {
			t.Fatalf("%v with strides %v as %v: a view is possible: %v, but View gives %v",
				shape, strides, target, possible, err)
		}
		if possible {
			views++
		} else {
			copies++
		}
	}
	if min(views, copies) < 300 {
		t.Errorf("only %d views and %d copies were tried", views, copies)
	}
}
