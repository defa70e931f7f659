package main

import "testing"

func TestLearnsFromTheEdges(t *testing.T) {
	if alone, linked, err := run(); err != nil || alone > 0.65 || linked < 0.9 {
		t.Errorf("got an accuracy of %v, %v without edges, and the error %v", linked, alone, err)
	}
}
