package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

// nextArgument takes a flag's value, which is empty at the end of the line.
func nextArgument(ctx *kong.DecodeContext) string {
	if token := ctx.Scan.Pop(); !token.IsEOL() {
		return token.String()
	}
	return ""
}

// positive is a flag that is at least 1 if it is given at all.
type positive int

// Decode takes the next argument even if it starts with a minus, to say what is wrong with it.
func (p *positive) Decode(ctx *kong.DecodeContext) error {
	text := nextArgument(ctx)
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return fmt.Errorf("must be a whole number from 1, not %q", text)
	}
	*p = positive(n)
	return nil
}

// resume is a flag that a folder may follow.
type resume struct {
	given  bool
	folder string
}

// Decode takes the next argument unless it is a flag.
func (r *resume) Decode(ctx *kong.DecodeContext) error {
	r.given = true
	if ctx.Scan.Peek().IsValue() {
		return ctx.Scan.PopValueInto("folder", &r.folder)
	}
	return nil
}

// verbatim is a text with its own bytes. In a string, kong replaces those that are not UTF-8.
type verbatim string

// Decode takes the next argument.
func (v *verbatim) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("text")
	*v = verbatim(token.String())
	return err
}

// floatType is a flag that names a floating-point dtype.
type floatType struct {
	tensor.DType
	given bool
}

// Decode takes the next argument.
func (f *floatType) Decode(ctx *kong.DecodeContext) error {
	name := nextArgument(ctx)
	dtype, err := tensor.ParseDType(name)
	if err != nil || !dtype.IsFloat() {
		return fmt.Errorf("must be float16, bfloat16, float32 or float64, not %q", name)
	}
	*f = floatType{dtype, true}
	return nil
}

// quantization is a flag that names an encoding.
type quantization struct{ tensor.Encoding }

// Decode takes the next argument, in either case.
func (q *quantization) Decode(ctx *kong.DecodeContext) error {
	name := nextArgument(ctx)
	for _, q.Encoding = range []tensor.Encoding{tensor.Int8Rows, tensor.Q8_0, tensor.Q4_0} {
		if strings.EqualFold(name, q.String()) {
			return nil
		}
	}
	return fmt.Errorf("must be int8, q8_0 or q4_0, not %q", name)
}

func (q quantization) given() bool { return q.Encoding != tensor.Dense }

func (q quantization) options() []pretrained.Option {
	if !q.given() {
		return nil
	}
	return []pretrained.Option{pretrained.Quantized(q.Encoding)}
}
