package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/strut/strut/tensor"
)

// A Frame is one run of a program. Bodies share it, so they see the values around them.
type Frame struct {
	Context context.Context
	// Factory has the model's device and random stream. Run gives it the marks of the inputs.
	Factory tensor.Factory

	program *Program
	like    *tensor.Tensor // under whose marks a weight is read; it may be nil
	scope   *scope         // nil outside grad.Infer
	values  []Value
	running *step
}

// read returns the tensor of the weight in a slot as the file has it, and keeps that for later uses.
func (f *Frame) read(slot int) *tensor.Tensor {
	v := &f.values[slot]
	switch {
	case v.Tensor != nil:
		return v.Tensor
	case f.like != nil:
		v.Tensor = v.Weight.ValueFor(f.like)
	default:
		v.Tensor = v.Weight.Value()
	}
	s := f.program.bySlot[slot]
	if v.Tensor = v.Tensor.To(s.dtype); s.Value.Turned {
		v.Tensor = v.Tensor.T()
	}
	return v.Tensor
}

// Run returns the program's outputs. stored has a value for each of p.Stored.
func (p *Program) Run(f *Frame, stored, inputs []Value) (outputs []Value, err error) {
	f.values = make([]Value, p.slots)
	for i, s := range p.Stored {
		f.values[s.slot] = stored[i]
	}
	if f.program = p; len(inputs) > 0 {
		f.like = inputs[0].Tensor
		if f.scope = enterScope(inputs); f.scope != nil {
			defer func() { f.scope.end(outputs) }()
		}
		random := f.Factory.Generator
		f.Factory = inputs[0].Tensor.Factory()
		f.Factory.Generator = random
	}
	defer func() {
		// An op that indexes a list from the file by a rank from the inputs need not check both.
		if thrown := recover(); thrown != nil {
			cause, isError := thrown.(error)
			if !isError || !errors.As(cause, new(runtime.Error)) {
				panic(thrown)
			}
			err = fmt.Errorf("its attributes do not fit its inputs: %w", cause)
		}
		if err != nil && f.running != nil {
			err = fmt.Errorf("%v: %w", f.running.node, err)
		}
	}()
	err = tensor.Try(func() { outputs = p.main.run(f, inputs) })
	return outputs, err
}

func (b *Body) run(f *Frame, inputs []Value) []Value {
	if len(inputs) != len(b.inputs) {
		Failf("a graph of %d inputs got %d", len(b.inputs), len(inputs))
	}
	for i, slot := range b.inputs {
		f.values[slot] = inputs[i]
	}
	outer := f.running
	f.checkContext()
	for i := range b.steps {
		s := &b.steps[i]
		f.running = s
		if s.run(Call{f, s, f.runsOnHost(s)}); f.scope != nil && b == f.program.main {
			f.scope.after(s, f.values)
		}
		for _, slot := range s.lastUses {
			f.values[slot] = Value{}
		}
		f.checkContext()
	}
	f.running = outer
	outputs := make([]Value, len(b.outputs))
	for i, slot := range b.outputs {
		if outputs[i] = f.placed(f.values[slot]); outputs[i].Weight != nil {
			outputs[i] = Value{Tensor: f.read(slot)}
		}
	}
	for _, slot := range b.leftOver {
		f.values[slot] = Value{}
	}
	return outputs
}

func (f *Frame) checkContext() {
	if err := f.Context.Err(); err != nil {
		Failf("%w", err)
	}
}
