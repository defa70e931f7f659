package finetune

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// evaluate puts the measures on the held-out examples in the result.
func (t *trainer) evaluate(ctx context.Context) error {
	if len(t.heldOut) == 0 {
		return nil
	}
	sortByLength(t.examples, t.heldOut)
	var loss float64
	var guesses, truths []int64
	for indices := range slices.Chunk(t.heldOut, t.batchSize) {
		for _, part := range parts(t.examples, indices, t.partTokens) {
			if err := ctx.Err(); err != nil {
				return err
			}
			b, err := t.onDevice(part, nil)
			if err != nil {
				return err
			}
			outputs := grad.InferAll(func(inputs ...*tensor.Tensor) []*tensor.Tensor {
				logits := t.forward(inputs...)
				return []*tensor.Tensor{logits.CrossEntropy(b.targets), logits.ArgMax(1)}
			}, b.inputs...)
			loss += outputs[0].Item() * float64(b.targets.Numel())
			guesses = append(guesses, tensor.ToSlice[int64](outputs[1])...)
			truths = append(truths, tensor.ToSlice[int64](b.targets)...)
		}
	}
	perplexity := math.Exp(loss / float64(len(truths)))
	if math.IsNaN(perplexity) || math.IsInf(perplexity, 0) {
		return fmt.Errorf("the model's held-out loss is out of all bounds; try a rate below %.2g",
			t.peakRate)
	}
	if t.task == Adapter {
		t.result.Perplexity = &perplexity
		return nil
	}
	accuracy, macroF1, commonest := classMeasures(guesses, truths, len(t.classes))
	t.result.Accuracy, t.result.MacroF1 = &accuracy, &macroF1
	if accuracy <= commonest && accuracy < 1 {
		t.job.notef("The model does no better than always naming the commonest class. " +
			"Check the labels, or try more epochs or another rate.")
	}
	return nil
}

// classMeasures returns the accuracy, the mean F1 of the classes that occur or are guessed, and the
// share of the commonest class.
func classMeasures(guesses, truths []int64, classes int) (accuracy, macroF1, commonest float64) {
	counts := make([]struct{ right, guessed, actual float64 }, classes)
	for i, truth := range truths {
		counts[truth].actual++
		counts[guesses[i]].guessed++
		if guesses[i] == truth {
			counts[truth].right++
		}
	}
	var right, sumF1, present, most float64
	for _, c := range counts {
		if c.guessed+c.actual > 0 {
			right, most = right+c.right, max(most, c.actual)
			sumF1, present = sumF1+2*c.right/(c.guessed+c.actual), present+1
		}
	}
	return right / float64(len(truths)), sumF1 / present, most / float64(len(truths))
}
