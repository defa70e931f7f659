package data

import (
	"errors"
	"fmt"

	"github.com/strut/strut/tensor"
)

// StateDict returns three lists of numbers. "position" has the seed, pass and next batch, then
// the batch size and number of examples that they hold for. "options" has whether Shuffle and
// DropLast are on. "training" has whether the loader trains, and its passes that did not.
func (l *Loader[B]) StateDict() (map[string]*tensor.Tensor, error) {
	position := []int64{int64(l.seed), int64(l.epoch), int64(l.next), int64(l.batchSize), int64(l.dataset.Len())}
	training := []int64{0, int64(l.evaluations)}
	if l.trains {
		training[0] = 1
	}
	return map[string]*tensor.Tensor{
		"position": tensor.FromSlice(position),
		"options":  tensor.FromSlice([]bool{l.shuffle, l.dropLast}),
		"training": tensor.FromSlice(training),
	}, nil
}

// LoadStateDict takes what StateDict returned. It refuses the state of a loader with another
// batch size or number of examples or, inside an epoch, another Shuffle or DropLast. Then it
// changes nothing.
func (l *Loader[B]) LoadStateDict(dict map[string]*tensor.Tensor) error {
	position, options, training := numbersOf(dict["position"]), numbersOf(dict["options"]), numbersOf(dict["training"])
	switch {
	case len(position) == 5 && len(dict) == 1: // from a version 1 checkpoint
		training = []int64{0, 0}
	case len(position) != 5 || len(options) != 2 || len(training) != 2 || len(dict) != 3:
		return errors.New(`data: this is not the state of a loader, which has "position", "options" and "training"`)
	}
	seed, epoch, next, batchSize, examples := position[0], int(position[1]), int(position[2]), int(position[3]), int(position[4])
	if next != 0 && options != nil {
		if shuffle, dropLast := options[0] != 0, options[1] != 0; shuffle != l.shuffle || dropLast != l.dropLast {
			return fmt.Errorf("data: the state is inside an epoch with Shuffle %t and DropLast %t, but this loader has "+
				"%t and %t; keep them, or change them at a checkpoint between epochs", shuffle, dropLast, l.shuffle, l.dropLast)
		}
	}
	if batchSize != l.batchSize || examples != l.dataset.Len() || next < 0 || next > l.Len() {
		return fmt.Errorf("data: the state is at batch %d of %d examples in batches of %d, but this loader has %d in batches of %d",
			next, examples, batchSize, l.dataset.Len(), l.batchSize)
	}
	l.seed, l.epoch, l.next = uint64(seed), epoch, next
	l.first, l.brokenOff = next, nil
	l.epochs = epochs{trains: training[0] != 0, evaluations: int(training[1])}
	return nil
}

func numbersOf(t *tensor.Tensor) []int64 {
	if t == nil {
		return nil
	}
	return tensor.ToSlice[int64](t.To(tensor.Int64))
}
