package zootest

import (
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const recordingFile, tolerance = "expected.safetensors", 1e-3

// A recording is what zootest.py writes of one model.
type recording struct {
	inputs, outputs state.Dict
	// gradients has a row for each of gradientKeys: the norm, then projections 1, 2, ...
	gradients    *tensor.Tensor
	gradientKeys []string
}

func readRecording(t *testing.T, folder string) (r recording) {
	file, err := state.Open(filepath.Join(folder, recordingFile))
	must(t, err)
	defer file.Close()
	r.inputs, err = file.Dict(state.Subtree("input"))
	must(t, err)
	for name, input := range r.inputs {
		r.inputs[name] = input.ToDevice(chosenDevice(t))
	}
	r.outputs, err = file.Dict(state.Subtree("output"))
	must(t, err)
	if r.gradientKeys = strings.Fields(file.Metadata()["gradients"]); len(r.gradientKeys) > 0 {
		r.gradients, err = file.Tensor("gradients")
		must(t, err)
	}
	return r
}

func (r recording) checkOutputs(t *testing.T, outputs state.Dict) {
	t.Helper()
	names := slices.Sorted(maps.Keys(r.outputs))
	if got := slices.Sorted(maps.Keys(outputs)); !slices.Equal(got, names) {
		t.Fatalf("the outputs are %v, want %v", got, names)
	}
	for _, name := range names {
		got := outputs[name].Detach().ToDevice(tensor.CPU).To(tensor.Float64)
		want := r.outputs[name].To(tensor.Float64)
		if !slices.Equal(got.Shape(), want.Shape()) {
			t.Fatalf("%s: shape %v, want %v", name, got.Shape(), want.Shape())
		}
		largest := got.Sub(want).Abs().Amax().Item()
		t.Logf("%s: the largest difference is %.2g, in values up to %.3g",
			name, largest, want.Abs().Amax().Item())
		if !(largest <= tolerance) {
			t.Errorf("%s differs:\n got %v\nwant %v", name, got, want)
		}
	}
}

// project returns the dot product of x with fixed noise, which zootest.py makes too.
func project(x *tensor.Tensor, number int) *tensor.Tensor {
	flat := x.ToDevice(tensor.CPU).Reshape(-1)
	noise := make([]float32, flat.Size(0))
	for place := range noise {
		noise[place] = float32(math.Cos(float64((place*(place+number) + number) % 1009)))
	}
	return flat.Mul(tensor.FromSlice(noise, len(noise))).Sum()
}

// backward differentiates a fixed loss of the outputs.
func backward(t *testing.T, outputs state.Dict) {
	loss := tensor.Zeros()
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if outputs[name].RequiresGrad() {
			loss = loss.Add(project(outputs[name], 0))
		}
	}
	must(t, grad.Backward(loss))
}

// replaceByGradients sets each parameter to its gradient for a fixed loss, so that a save gives the
// gradients the keys and layouts of the architecture's files.
func replaceByGradients(t *testing.T, model module.Module, outputs state.Dict) {
	backward(t, outputs)
	for _, p := range module.Parameters(model) {
		gradient := p.Grad()
		if gradient == nil {
			gradient = p.Stored().FullLike(0)
		}
		must(t, p.Set(gradient))
	}
}

// checkGradients compares the folder that was saved after replaceByGradients.
func (r recording) checkGradients(t *testing.T, folder string) {
	t.Helper()
	if r.gradients == nil {
		t.Fatal("the recording has no gradients")
	}
	// Some gradients are zero but for rounding, such as that of the keys' bias.
	rounding := 1e-6 * r.gradients.Select(1, 0).Amax().Item()
	files := map[string]state.Dict{}
	for row, name := range r.gradientKeys {
		inner, key := path.Split(name)
		if files[inner] == nil {
			saved, err := state.Read(filepath.Join(folder, inner))
			must(t, err)
			files[inner] = saved
		}
		gradient := files[inner][key]
		if gradient == nil {
			t.Errorf("the saved folder lacks %s", name)
			continue
		}
		want := tensor.ToSlice[float32](r.gradients.Select(0, row))
		for i := range want {
			got := gradient.VectorNorm(2).Item()
			if i > 0 {
				got = project(gradient, i).Item()
			}
			if !(math.Abs(got-float64(want[i])) <= tolerance*float64(want[0])+rounding) {
				t.Errorf("the gradient of %s: entry %d of its norm and projections is %g, want %v",
					name, i, got, want)
				break
			}
		}
	}
}
