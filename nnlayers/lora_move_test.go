package nnlayers_test

import (
	"errors"
	"testing"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func TestMoveTo16BitsLeavesALoRAInFloat32(t *testing.T) {
	layer := nnlayers.NewLinear(4, 3)
	if err := errors.Join(nnlayers.AddLoRA(layer, 2, []string{"weight"}),
		module.To(layer, tensor.BFloat16)); err != nil {
		t.Fatal(err)
	}
	for key, p := range module.Parameters(layer) {
		if isFloat32 := p.Stored().DType() == tensor.Float32; isFloat32 != p.Trainable() {
			t.Errorf("%s is a %v", key, p)
		}
	}
	if y := layer.Forward(tensor.Ones(4).To(tensor.BFloat16)); y.DType() != tensor.BFloat16 {
		t.Errorf("the output is %v", y.DType())
	}
}
