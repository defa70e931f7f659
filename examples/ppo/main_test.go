package main

import (
	"testing"

	"github.com/strut/strut/tensor"
)

func TestLearnsToBalance(t *testing.T) {
	tensor.Seed(1)
	if steps, err := run(t.Output()); err != nil || steps < goal {
		t.Errorf("a pole stays up for %v steps, with the error %v", steps, err)
	}
}
