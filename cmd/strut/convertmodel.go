package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// isWholeModel reports whether the settings and the tokenizer are converted along with the weights:
// into a folder, or from anything but a single file into GGUF.
func (cmd *convertCommand) isWholeModel() bool {
	in, inErr := os.Stat(cmd.In)
	out, outErr := os.Stat(cmd.Out)
	toFolder := outErr == nil && out.IsDir() || filepath.Ext(cmd.Out) == ""
	if inErr == nil && !in.IsDir() {
		return toFolder && isGGUF(cmd.In)
	}
	return toFolder || hasGGUFExtension(cmd.Out)
}

func hasGGUFExtension(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gguf") }

// isGGUF goes by the name, so that a damaged file is refused as one, and else by the content.
func isGGUF(path string) bool {
	if hasGGUFExtension(path) {
		return true
	}
	f, err := state.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return f.Format() == "gguf"
}

// checkOverwritable refuses another program's config.json, as in "strut convert MODEL .".
func checkOverwritable(config string) error {
	var settings struct {
		ModelType string `json:"model_type"`
	}
	if text, err := os.ReadFile(config); err == nil {
		if state.DecodeJSON(text, &settings) != nil || settings.ModelType == "" {
			return fmt.Errorf("%s is not a model's, and would be lost; name a new folder", config)
		}
	}
	return nil
}

func (cmd *convertCommand) convertModel(ctx context.Context, c console) error {
	if cmd.Subtree != "" || cmd.StripPrefix != "" {
		return errors.New("--subtree and --strip-prefix are for files of weights, not whole models")
	}
	if err := checkOverwritable(filepath.Join(cmd.Out, "config.json")); err != nil {
		return err
	}
	options := append(cmd.Quantize.options(), pretrained.Progress(c.bars()), pretrained.Mapped())
	if cmd.DType.given {
		options = append(options, pretrained.WithFactory(tensor.Factory{DType: cmd.DType.DType}))
	} else {
		options = append(options, pretrained.Compact())
	}
	model, err := pretrained.Load[module.Module](ctx, cmd.In, options...)
	if err != nil {
		return err
	}
	tokenizer, err := pretrained.LoadTokenizer(ctx, cmd.In, options...)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if cmd.DType.given && !cmd.Quantize.given() {
		if err := module.Dequantize(model); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return pretrained.Save(cmd.Out, model, tokenizer)
}
