package core_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unsafe"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

func on(data []byte, encoding prim.Encoding, shape ...int) *tensor.Tensor {
	memory := &prim.Memory{
		Host: unsafe.Pointer(&data[0]), Bytes: len(data), Owner: &prim.Owner{Name: "a file"},
	}
	return (*tensor.Tensor)(core.NewOn(kernels.CPU, memory, encoding, prim.Float32, shape...))
}

func TestEncodedTensorRefusesOpsAndSurvivesClonesAndMoves(t *testing.T) {
	type tied struct {
		module.Base
		A, B *grad.Parameter
	}
	blocks := bytes.Repeat([]byte("seventeen letters"), 4)
	weight := grad.NewParameter(on(blocks, prim.Q8_0, 2, 32))
	twin := module.Clone(module.Register(&tied{A: weight, B: weight}))
	if err := module.To(twin, tensor.BFloat16); err != nil {
		t.Fatal(err)
	}
	moved, got := twin.A.Stored(), make([]byte, len(blocks))
	if err := kernels.CPU.Download(got, (*core.Tensor)(moved).Bytes()); err != nil || !bytes.Equal(got, blocks) {
		t.Errorf("the blocks are %q: %v", got, err)
	}
	if twin.A != twin.B || moved.DType() != tensor.BFloat16 || moved.Size(1) != 32 {
		t.Errorf("the twin has %v and %v", twin.A, twin.B)
	}
	for _, op := range []func(*tensor.Tensor) *tensor.Tensor{(*tensor.Tensor).Neg, (*tensor.Tensor).T, (*tensor.Tensor).Zero} {
		if err := tensor.Try(func() { op(moved.Detach()) }); !errors.Is(err, core.ErrEncoded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestMemoryMustHoldWholeBlocks(t *testing.T) {
	for phrase, shape := range map[string][]int{"whole blocks": {2, 16}, "needs 36 bytes": {2, 32}} {
		if err := tensor.Try(func() { on(make([]byte, 18), prim.Q4_0, shape...) }); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%v: got %v", shape, err)
		}
	}
}

func TestMemoryWithAnOwnerIsNeverPooled(t *testing.T) {
	pages := make([]byte, 4096)
	(*core.Tensor)(on(pages, prim.Dense, 1024)).Storage().Release()
	if ones := tensor.Ones(1024); !bytes.Equal(pages, make([]byte, len(pages))) {
		t.Errorf("they now hold %v", ones)
	}
}
