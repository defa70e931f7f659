package main

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

type inspectCommand struct {
	File string `arg:"" help:"A safetensors, GGUF, ONNX, PyTorch, npy or npz file, a shard index, or a Hugging Face folder."`
}

func (cmd *inspectCommand) Run(c console) error {
	f, err := state.Open(cmd.File)
	if err != nil {
		return err
	}
	defer f.Close()
	out := bufio.NewWriter(c.out)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	entries := f.Entries()
	var elements, bytes int64
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%s\t%v", printable(e.Key), typeOf(e), e.Shape)
		if e.TiedTo != "" {
			fmt.Fprintf(table, "  tied to %s", printable(e.TiedTo))
		} else {
			elements += elementsOf(e.Shape)
			bytes += e.Bytes
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // out keeps the error.
	for _, o := range f.Inert() {
		fmt.Fprintf(out, "not read: %s (%s)\n", printable(o.Key), printable(o.Kind))
	}
	metadata := f.Metadata()
	for key, field := range f.Fields() {
		metadata[key] = field.String()
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		fmt.Fprintf(out, "metadata: %s = %s\n", printable(key), printable(metadata[key]))
	}
	fmt.Fprintf(out, "%s: %s, %s, %s\n", f.Format(), count(int64(len(entries)), "tensor"), count(elements, "element"), humanize.Bytes(uint64(bytes)))
	if f.Format() == "onnx" {
		err = describeGraph(out, cmd.File)
	}
	return cmp.Or(err, out.Flush())
}

// typeOf names the dtype or, for a quantized tensor, the encoding.
func typeOf(e state.Entry) string {
	if e.Encoding == tensor.Int8Rows {
		return "int8 with scales"
	} else if e.Encoding != tensor.Dense {
		return e.Encoding.String()
	}
	return e.DType
}

func elementsOf(shape []int) int64 {
	elements := int64(1)
	for _, n := range shape {
		elements *= int64(n)
	}
	return elements
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}
