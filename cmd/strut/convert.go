package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/strut/strut/state"
)

type convertCommand struct {
	In          string       `arg:"" help:"The file to read, in any format, or a model's folder or Hugging Face name."`
	Out         string       `arg:"" help:"The file to write: .safetensors, .safetensors.index.json, .gguf, .pt, .pth, .th, .bin, .ckpt, .npz or .npy. A whole model, with its settings and tokenizer, goes to .gguf or to a folder (no extension, or a final slash)."`
	Subtree     string       `placeholder:"PATH" help:"Write only the keys under this path, without it."`
	StripPrefix string       `placeholder:"PREFIX" help:"Remove this prefix from the keys that have it. At least one must."`
	DType       floatType    `name:"dtype" placeholder:"DTYPE" help:"Convert floating-point tensors, quantized ones too, to float16, bfloat16, float32 or float64."`
	Quantize    quantization `placeholder:"TYPE" help:"Quantize the large matrices to int8, q8_0 or q4_0. --dtype then concerns the rest."`
}

func (cmd *convertCommand) Run(c console) error {
	if cmd.Quantize.given() && isSameFile(cmd.In, cmd.Out) {
		return fmt.Errorf("quantizing %s onto itself would lose its precise weights; name a new path", cmd.In)
	}
	if cmd.isWholeModel() {
		return interruptible(func(ctx context.Context) error { return cmd.convertModel(ctx, c) })
	}
	var options []state.SaveOption
	if cmd.Subtree != "" {
		options = append(options, state.Subtree(cmd.Subtree))
	}
	if cmd.StripPrefix != "" {
		options = append(options, state.StripPrefix(cmd.StripPrefix))
	}
	if cmd.DType.given {
		options = append(options, state.FloatsAs(cmd.DType.DType))
	}
	if cmd.Quantize.given() { // GGUF's table of positions is one that module.Quantize leaves too
		options = append(options, state.Quantized(cmd.Quantize.Encoding, "position_embd"))
	}
	f, err := state.Open(cmd.In)
	if errors.Is(err, fs.ErrNotExist) && strings.Count(cmd.In, "/") == 1 {
		return fmt.Errorf("%w; a model from Hugging Face goes only to a .gguf file, or to a folder "+
			"(no extension, or a final slash)", err)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if err := cmp.Or(checkReadable(cmd.In, f), cmd.checkPrefix(f)); err != nil {
		return err
	}
	if err := f.SaveAs(cmd.Out, options...); err != nil {
		return err
	}
	for _, o := range f.Inert() {
		fmt.Fprintf(c.err, "left out: %s (%s)\n", printable(o.Key), printable(o.Kind))
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// checkPrefix refuses a prefix that no key has, which is most likely misspelt. The library
// accepts one, so that a program can load files with and without it.
func (cmd *convertCommand) checkPrefix(f *state.File) error {
	if cmd.StripPrefix == "" {
		return nil
	}
	var example string
	for _, entry := range f.Entries() {
		key, chosen := entry.Key, true
		if cmd.Subtree != "" {
			key, chosen = cutSteps(key, cmd.Subtree)
		}
		if !chosen {
			continue
		}
		if _, found := cutSteps(key, cmd.StripPrefix); found {
			return nil
		}
		example = cmp.Or(example, key)
	}
	if example == "" && cmd.Subtree != "" {
		return nil // SaveAs reports the empty subtree
	}
	return fmt.Errorf("--strip-prefix: no key of %s begins with %q and a dot; the first is %q",
		cmd.In, strings.TrimSuffix(cmd.StripPrefix, "."), example)
}

// cutSteps removes whole leading steps from key. Their final dot is optional.
func cutSteps(key, steps string) (rest string, found bool) {
	return strings.CutPrefix(key, strings.TrimSuffix(steps, ".")+".")
}

// checkReadable refuses a file whose tensors, if it has any, are all inside objects that are not read.
func checkReadable(path string, f *state.File) error {
	if inert := f.Inert(); len(inert) > 0 && len(f.Entries()) == 0 {
		return fmt.Errorf("%s has no tensors that can be read: %q is a %s", path, inert[0].Key, inert[0].Kind)
	}
	return nil
}
