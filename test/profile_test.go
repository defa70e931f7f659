package test

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/module/profile"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// unobserved is a layer that does not call Observed.
type unobserved struct {
	module.Base
	Gain *grad.Parameter
}

func (u *unobserved) Forward(x *tensor.Tensor) *tensor.Tensor { return x.Mul(u.Gain.Value()).Sin() }

func TestProfileFindsTheModuleOfEachOp(t *testing.T) {
	net := nnlayers.NewSequential(
		nnlayers.NewTanh(), nnlayers.NewTanh(),
		module.Register(&unobserved{Gain: grad.NewParameter(tensor.Ones(4))}),
		nnlayers.NewSequential(nnlayers.NewSigmoid(), nnlayers.NewTanh()),
	)
	x, optimizer := tensor.Ones(2, 4), optim.NewAdagrad(net, 0.1)
	p, err := profile.Run(net, func(...*tensor.Tensor) {
		expect.NoError(t, grad.Backward(net.Forward(x.Exp()).Sum()))
		expect.NoError(t, optimizer.Step())
	})
	expect.NoError(t, err)

	calls := map[string]int{}
	for _, row := range p.Modules() {
		calls[row.Name] = row.Calls
	}
	if want := map[string]int{"0": 1, "1": 1, "2": 1, "3": 2, "3.0": 1, "3.1": 1}; !maps.Equal(calls, want) {
		t.Errorf("got the ops %v, want %v", calls, want)
	}
	for _, phrase := range []string{"3  Tanh\n", "1  optimizer step\n", "1  3.1\n"} {
		if !strings.Contains(p.String(), phrase) {
			t.Errorf("%q is not in\n%v", phrase, p)
		}
	}

	var written bytes.Buffer
	expect.NoError(t, p.WriteTrace(&written))
	var trace struct {
		TraceEvents []struct {
			Name string
			Args struct{ Module string }
		}
	}
	expect.NoError(t, json.Unmarshal(written.Bytes(), &trace))
	owners := map[string]string{}
	for _, event := range trace.TraceEvents {
		owners[event.Name] = event.Args.Module
	}
	if _, hasModule := owners["3.0"]; !hasModule || owners["Sigmoid backward"] != "3.0" || owners["Exp"] != "" {
		t.Errorf("got %v", owners)
	}
}

func TestProfileFollowsItsInputsIntoGoroutines(t *testing.T) {
	net := nnlayers.NewTanh()
	p, err := profile.Run(net, func(in ...*tensor.Tensor) {
		done := make(chan *tensor.Tensor)
		go func() { done <- net.Forward(in[0]).Add(tensor.Ones(2).Exp()) }()
		<-done
	}, tensor.Ones(2))
	expect.NoError(t, err)
	if text := p.String(); !strings.Contains(text, "Tanh") || strings.Contains(text, "Exp") {
		t.Error(text)
	}
}
