package finetune

import (
	"fmt"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
)

// checkClasses refuses what no classifier could learn from, and notes the classes with one example.
func (j Job) checkClasses(examples []example, classes []string) error {
	if j.Rank != 0 {
		return fmt.Errorf("the rank is for a decoder's LoRA, and %s trains whole", j.Model)
	}
	if len(classes) < 2 {
		return fmt.Errorf("%s: a classifier needs two classes or more, and there is only %q",
			j.Data, classes)
	}
	counts := make([]int, len(classes))
	for _, e := range examples {
		counts[e.class]++
	}
	var lone []string
	for class, count := range counts {
		if count == 1 {
			lone = append(lone, classes[class])
		}
	}
	if len(lone) > max(10, len(examples)/2) {
		return fmt.Errorf("%s: %d of the %d examples have a label of their own, such as %q; "+
			"a classifier needs classes, and scores or free text are none", j.Data, len(lone), len(examples), lone[0])
	}
	if len(lone) > 0 {
		j.notef("Classes with a single example, which cannot be measured: %d of %d, such as %q.",
			len(lone), len(classes), lone[0])
	}
	return nil
}

// trainWhole readies a classifier, and sets the rate by its size.
func (p *plan) trainWhole(model module.Module) error {
	if hasAdapters(model) {
		if err := module.Merge(model, ""); err != nil {
			return err
		}
		module.Unfreeze(model)
	}
	p.model, p.trained = model, model
	for _, m := range module.Modules(model) {
		switch layer := m.(type) {
		case *nnlayers.Linear:
			p.head = layer // the last one
		case *nnlayers.Embedding:
			// A step uses few rows of a large table, but would spend as long on it as on all other
			// weights. Frozen, it also keeps unseen words in line with those of the data.
			if layer.Weight.Stored().Size(0) > 10_000 {
				layer.Weight.SetTrainable(false)
			}
		}
	}
	weights := 0
	for _, parameter := range module.Parameters(model) {
		if parameter.Trainable() {
			weights += parameter.Stored().Numel()
		}
	}
	// This meets the usual rates: 3e-4 for MiniLM, 5e-5 for a base model and 2e-5 for a large one.
	p.rate = min(3e-4*math.Pow(11e6/float64(weights), 0.85), 1e-3)
	return nil
}

func hasAdapters(model module.Module) bool {
	for _, parameter := range module.Parameters(model) {
		if len(parameter.Parametrizations()) > 0 {
			return true
		}
	}
	return false
}
