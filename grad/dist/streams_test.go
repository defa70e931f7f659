package dist

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/strut/strut/tensor"
)

func TestDefaultGeneratorsDifferAndResumeFromTheFirst(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		if launched == nil {
			w.generator = &tensor.Generator{} // goroutines would share the real one
		}
		var draws []int64
		draw := func() { draws = append(draws, int64(w.generator.Uint64())) }
		// train starts all ranks from one position, and returns what rank 0 saved
		// after its last step.
		train := func(position []byte, steps int) (saved []byte, err error) {
			model := newNet(0, tensor.Factory{})
			if err := w.generator.UnmarshalBinary(position); err != nil {
				return nil, err
			}
			replica, err := w.Replicate(model)
			if err != nil {
				return nil, err
			}
			for range steps {
				draw()
				err = cmp.Or(err, replica.Backward(model.loss(tensor.Ones(1, 4), 0, 1), 1))
				draw()
				err = cmp.Or(err, w.OnFirst(func() error {
					saved = appendPositions(nil, w.generator)
					return nil
				}))
			}
			all, failed := w.Gather(tensor.FromSlice(saved))
			if err = cmp.Or(err, failed); err != nil {
				return nil, err
			}
			return tensor.ToSlice[uint8](all[0]), nil
		}
		seeded := appendPositions(nil, tensor.NewGenerator(1))
		_, err1 := train(seeded, 4)
		saved, err2 := train(seeded, 2)
		_, err3 := train(saved, 2)
		whole, resumed := draws[:8], draws[8:]
		all, err4 := w.Gather(tensor.FromSlice(whole))
		if err := cmp.Or(err1, err2, err3, err4); err != nil {
			return err
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(tensor.ToSlice[int64](tensor.Cat(0, all...)))))
		if !slices.Equal(whole, resumed) || len(distinct) != 8*w.Size() {
			return fmt.Errorf("drew %v unbroken, %v resumed, and %v on all ranks",
				whole, resumed, all)
		}
		return nil
	})
}

func TestSeedAfterReplicateLeavesNoiseDifferent(t *testing.T) {
	if launched == nil {
		t.Skip("needs a default generator for each rank, as under mpirun")
	}
	onRanks(t, "", func(w *World) error {
		if _, err := w.Replicate(newNet(0, tensor.Factory{})); err != nil {
			return err
		}
		tensor.Seed(1)
		noise, err := w.Gather(tensor.Randn(1))
		if err == nil && noise[0].Item() == noise[1].Item() {
			return fmt.Errorf("drew %v", noise)
		}
		return err
	})
}
