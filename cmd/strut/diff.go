package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/strut/strut/state"
)

type diffCommand struct {
	A string `arg:"" help:"A weights file in any format."`
	B string `arg:"" help:"The file to compare it with."`
}

var errFilesDiffer = errors.New("the files differ")

// Run returns errFilesDiffer if they do.
func (cmd *diffCommand) Run(c console) error {
	a, err := state.Open(cmd.A)
	if err != nil {
		return err
	}
	defer a.Close()
	b, err := state.Open(cmd.B)
	if err != nil {
		return err
	}
	defer b.Close()
	if err := cmp.Or(checkReadable(cmd.A, a), checkReadable(cmd.B, b)); err != nil {
		return err
	}
	differences, err := state.Diff(a, b)
	if err != nil {
		return err
	}
	for _, o := range slices.Concat(a.Inert(), b.Inert()) {
		fmt.Fprintf(c.err, "not compared: %s (%s)\n", printable(o.Key), printable(o.Kind))
	}
	if len(differences) == 0 {
		_, err := fmt.Fprintf(c.out, "identical: %s\n", count(int64(len(a.Entries())), "tensor"))
		return err
	}
	out := bufio.NewWriter(c.out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, d := range differences {
		fmt.Fprintf(table, "%s\t%s\n", printable(d.Key), printable(cmd.describe(d)))
	}
	_ = table.Flush() // out keeps the error.
	if err := out.Flush(); err != nil {
		return err
	}
	return fmt.Errorf("%w in %s", errFilesDiffer, count(int64(len(differences)), "tensor"))
}

func (cmd *diffCommand) describe(d state.Difference) string {
	switch {
	case d.B == nil:
		return fmt.Sprintf("only in %s: %s %v", cmd.A, typeOf(*d.A), d.A.Shape)
	case d.A == nil:
		return fmt.Sprintf("only in %s: %s %v", cmd.B, typeOf(*d.B), d.B.Shape)
	}
	var dtypes string
	if typeOf(*d.A) != typeOf(*d.B) {
		dtypes = fmt.Sprintf("dtype %s vs %s; ", typeOf(*d.A), typeOf(*d.B))
	}
	switch {
	case !slices.Equal(d.A.Shape, d.B.Shape):
		return dtypes + fmt.Sprintf("shape %v vs %v", d.A.Shape, d.B.Shape)
	case d.Elements == 0:
		return dtypes + "equal values"
	}
	return dtypes + fmt.Sprintf("%d of %d elements differ, max abs %.4g, max rel %.4g", d.Elements, elementsOf(d.A.Shape), d.MaxAbs, d.MaxRel)
}
