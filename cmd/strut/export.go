package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/export"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state/onnx"
)

type exportCommand struct {
	Model string `required:"" placeholder:"NAME" help:"A model's folder, GGUF file or Hugging Face name."`
	Out   string `arg:"" help:"The file to write, such as model.onnx."`
}

func (cmd *exportCommand) Run(c console) error {
	if !strings.HasSuffix(strings.ToLower(cmd.Out), ".onnx") {
		return fmt.Errorf("the name %q must end in .onnx", cmd.Out)
	}
	return interruptible(func(ctx context.Context) error { return cmd.export(ctx, c) })
}

func (cmd *exportCommand) export(ctx context.Context, c console) error {
	model, err := pretrained.Load[module.Module](ctx, cmd.Model, pretrained.Progress(c.bars()))
	if err != nil {
		return err
	}
	if err := module.Dequantize(model); err != nil {
		return err
	}
	f, err := export.Function(model)
	if err != nil {
		return err
	}
	if err := onnx.Export(ctx, cmd.Out, model, f); err != nil {
		return err
	}
	var inputs []string
	for _, in := range f.Inputs {
		inputs = append(inputs, in.Name)
	}
	_, err = fmt.Fprintf(c.out, "%s takes %s and gives %s\n",
		printable(cmd.Out), strings.Join(inputs, ", "), strings.Join(f.Outputs, ", "))
	return err
}
