// Package generation picks tokens from a model's scores, in one loop for all models.
//
// It knows no tokenizer. For text, see pretrained.Generate and lm.Run.Generate.
package generation

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/strut/strut/tensor"
)

// A Reader takes the next ids [length] of one text, remembers them, and returns the logits [vocab]
// of the token that follows.
type Reader func(ids *tensor.Tensor) *tensor.Tensor

// A Loop feeds a model the tokens that it picks.
type Loop struct {
	Read    Reader
	Sampler Sampler
	// Device is where Read wants its ids.
	Device tensor.Device
	// ReadAtOnce, unless 0, is the most tokens of a prompt in one call of Read. It bounds the memory
	// for activations.
	ReadAtOnce int
	// Filter, unless nil, changes the logits before each pick.
	Filter func(logits *tensor.Tensor) *tensor.Tensor
}

// Tokens yields count tokens that continue prompt. A wrong argument gives an error before any token.
func (l Loop) Tokens(prompt []int64, count int) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		if err := l.check(prompt, count); err != nil {
			yield(0, err)
			return
		}
		unread := prompt
		for range count {
			var id int64
			err := tensor.Try(func() { id = l.next(unread) })
			if !yield(id, err) || err != nil {
				return
			}
			unread = []int64{id}
		}
	}
}

func (l Loop) check(prompt []int64, count int) error {
	switch s := l.Sampler; {
	case !(s.Temperature >= 0) || s.TopK < 0:
		return fmt.Errorf("the temperature %v and top-k %d cannot be negative", s.Temperature, s.TopK)
	case count < 0:
		return fmt.Errorf("the count %d cannot be negative", count)
	case l.ReadAtOnce < 0:
		return fmt.Errorf("ReadAtOnce is %d, and cannot be negative", l.ReadAtOnce)
	case len(prompt) == 0:
		return errors.New("the prompt has no tokens")
	}
	return nil
}

func (l Loop) next(unread []int64) int64 {
	var logits *tensor.Tensor
	for piece := range slices.Chunk(unread, cmp.Or(l.ReadAtOnce, len(unread))) {
		logits = l.Read(tensor.FromSlice(piece).ToDevice(l.Device))
	}
	if l.Filter != nil {
		logits = l.Filter(logits)
	}
	return int64(l.Sampler.Pick(logits))
}
