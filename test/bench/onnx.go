package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// imported ends the name of a workload in which Strut runs the very file that the peer does.
const imported = "-onnx"

func importedStep(path string, f tensor.Factory, inputs map[string]*tensor.Tensor) (step, error) {
	model, err := onnx.Import(path)
	if err != nil {
		return nil, err
	}
	return func() error {
		_, err := model.Infer(context.Background(), inputs)
		return err
	}, module.ToDevice(model, f.Device)
}

func importedMiniLM(name string, batch, length int) workload {
	w := miniLM(name+imported, batch, length, inFloat32)
	w.prepare = func(f tensor.Factory) (step, error) {
		path, err := pretrained.Download(context.Background(), "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
		if err != nil {
			return nil, err
		}
		ids := f.RandInt(29000, batch, length).AddScalar(1000)
		return importedStep(path, f, map[string]*tensor.Tensor{
			"input_ids": ids, "attention_mask": ids.OnesLike(), "token_type_ids": ids.ZerosLike(),
		})
	}
	return w
}

func importedResNet50(f tensor.Factory) (step, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(home, ".cache", "strut-peers", "resnet50.onnx")
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("run serving.py resnet50-infer first, which exports the model: %w", err)
	}
	return importedStep(path, f, map[string]*tensor.Tensor{"image": f.Randn(1, 3, 224, 224)})
}
