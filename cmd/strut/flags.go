package main

import (
	"fmt"
	"strconv"

	"github.com/alecthomas/kong"
)

// positive is a flag that is at least 1 if it is given at all.
type positive int

// Decode takes the next argument even if it starts with a minus, to say what is wrong with it.
func (p *positive) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	n, err := strconv.Atoi(token.String())
	if err != nil || n < 1 {
		return fmt.Errorf("must be a whole number from 1, not %q", token)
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
