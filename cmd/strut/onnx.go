package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

type runCommand struct {
	Model   string `arg:"" help:"An ONNX file."`
	Inputs  string `placeholder:"IN.npz" help:"A file with a tensor for each input, under its name. A model of one input also takes a .npy file."`
	Outputs string `required:"" placeholder:"OUT.npz" help:"The file to write the outputs to, in the format of its extension."`
	Device  string `default:"cpu" help:"cpu, cuda or cuda:N."`
}

func (cmd *runCommand) Run(c console) error {
	if isSameFile(cmd.Inputs, cmd.Outputs) {
		return errors.New("--outputs would replace the inputs; choose another file")
	}
	device, err := tensor.OpenDevice(cmd.Device)
	if err != nil {
		return err
	}
	inputs := state.Dict{}
	model, err := onnx.Import(cmd.Model)
	if err == nil && cmd.Inputs != "" {
		inputs, err = state.Read(cmd.Inputs)
	}
	if err != nil {
		return err
	}
	ports := model.Inputs()
	if len(ports) == 1 && len(inputs) == 1 && strings.HasSuffix(cmd.Inputs, ".npy") {
		inputs = state.Dict{ports[0].Name: slices.Collect(maps.Values(inputs))[0]}
	}
	if err := module.ToDevice(model, device); err != nil {
		return err
	}
	return interruptible(func(ctx context.Context) error {
		if err := tensor.Try(func() {
			for name, t := range inputs {
				inputs[name] = t.ToDevice(device)
			}
		}); err != nil {
			return err
		}
		outputs, err := model.Infer(ctx, inputs)
		if err != nil {
			return err
		}
		if err := state.Write(cmd.Outputs, outputs); err != nil {
			return err
		}
		for _, port := range model.Outputs() {
			t := outputs[port.Name]
			fmt.Fprintf(c.out, "%s  %v%v\n", printable(port.Name), t.DType(), t.Shape())
		}
		return nil
	})
}

// describeGraph prints what inspect shows of an ONNX model beside its weights.
func describeGraph(out io.Writer, path string) error {
	d, err := onnx.Describe(path)
	if err != nil {
		return err
	}
	for _, input := range d.Inputs {
		fmt.Fprintf(out, "input: %s %s\n", printable(input.Name), input.Type)
	}
	for _, output := range d.Outputs {
		fmt.Fprintf(out, "output: %s %s\n", printable(output.Name), output.Type)
	}
	var counts []string
	for _, op := range slices.Sorted(maps.Keys(d.Ops)) {
		counts = append(counts, fmt.Sprintf("%s %d", printable(op), d.Ops[op]))
	}
	fmt.Fprintf(out, "ops of opset %d: %s\n", d.Opset, strings.Join(counts, ", "))
	if d.Unsupported != nil {
		fmt.Fprintln(out, "Strut cannot run it:", printableLines(d.Unsupported.Error()))
	} else {
		fmt.Fprintln(out, "Strut can run it.")
	}
	return nil
}
