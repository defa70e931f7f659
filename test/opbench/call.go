package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/test/internal/replay"
)

// A call is a case in one dtype, layout and pass. As JSON it is what the peer is asked to time.
// It points to its case, since every collection scans thousands of calls.
type call struct {
	*benchCase
	DType  string `json:"dtype"`
	Layout string `json:"layout"`
	Pass   string `json:"pass"`
	Mean   bool   `json:"mean,omitempty"` // of the runs, and not the fastest
}

// anyDType is the dtype of a call that has no floats.
const anyDType = "no float"

// calls returns the combinations that make a difference to b.
func (b benchCase) calls(dtypes, layouts, passes []string) (calls []call) {
	takesDType := b.Args["dtype"] == "DTYPE"
	if !takesDType && !slices.ContainsFunc(b.Operands, operand.followsDType) {
		dtypes = []string{anyDType}
	}
	isInPlace := strings.HasSuffix(b.Op, "_")
	mayHaveGradient := !isInPlace && slices.ContainsFunc(b.Operands, operand.hasGradient)
	for _, dtype := range dtypes {
		b := b
		if takesDType {
			b.Args = maps.Clone(b.Args)
			b.Args["dtype"] = dtype
		}
		for _, layout := range layouts {
			for _, pass := range passes {
				if (layout == "contiguous" || len(b.Operands) > 0) && (pass == "forward" || mayHaveGradient) {
					calls = append(calls, call{benchCase: &b, DType: dtype, Layout: layout, Pass: pass})
				}
			}
		}
	}
	return calls
}

func (c call) String() string {
	return strings.Join([]string{c.name, c.DType, c.Layout, c.Pass}, " ")
}

func (c call) key() string {
	text, err := json.Marshal(c)
	if err != nil {
		panic(err) // a call holds only what was decoded from JSON
	}
	return string(text)
}

// prepare makes the operands, runs the op once and returns the function to time.
func (c call) prepare() (run func() error, err error) {
	var dtype tensor.DType
	if c.DType != anyDType {
		if dtype, err = tensor.ParseDType(c.DType); err != nil {
			return nil, err
		}
	}
	var operands, leaves []*tensor.Tensor
	for i, o := range c.Operands {
		t, err := o.values(dtype)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			t = laidOut(t, c.Layout)
		}
		if operands = append(operands, t); c.Pass == "gradient" && o.hasGradient() {
			leaves = append(leaves, t.RequireGrad())
		}
	}
	forward := func() ([]*tensor.Tensor, error) {
		results, err := replay.Call(c.Op, c.Args, operands)
		return slices.DeleteFunc(results, func(t *tensor.Tensor) bool { return !t.RequiresGrad() }), err
	}
	results, err := forward()
	if err == nil && len(leaves) > 0 && len(results) == 0 {
		err = fmt.Errorf("no result of %s has a gradient", c.Op)
	}
	var seeds []*tensor.Tensor
	for _, t := range results {
		seeds = append(seeds, tensor.Randn(t.Shape()...).To(t.DType()))
	}
	return func() error {
		results, err := forward()
		if err == nil && len(leaves) > 0 {
			_, err = grad.Of(results, leaves, grad.OutputGrads(seeds...), grad.AllowUnused())
		}
		return err
	}, err
}

// time follows the peer: it takes the fastest or the mean of at least three runs that fill the
// budget. Results are left to the collector, as in a program that uses no scope.
func (c call) time(budget time.Duration) (time.Duration, error) {
	run, err := c.prepare()
	if err != nil {
		return 0, err
	}
	runtime.GC() // so that the garbage of the call before is not held against this one
	var times []time.Duration
	first := time.Now()
	for len(times) < 3 || time.Since(first) < budget {
		began := time.Now()
		if err := run(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	if c.Mean {
		return time.Since(first) / time.Duration(len(times)), nil
	}
	return slices.Min(times), nil
}
