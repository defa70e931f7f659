package main

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor/distributions"
)

func TestTakesHalfTheNatsOfIndependentPixels(t *testing.T) {
	model, err := train()
	if err != nil {
		t.Fatal(err)
	}
	pictures := discs(1000)
	independent := distributions.BernoulliFromProbs(pictures.Mean(0)).Entropy().Sum().Item()
	if nats := grad.Infer(model.Loss, pictures).Item(); !(nats < independent/2) {
		t.Errorf("a picture takes %v nats, and %v pixel by pixel", nats, independent)
	}
}
