package vision_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/nnlayers/zoo/vit"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/images"
)

func load[M module.Module](t *testing.T, folder string, options ...pretrained.Option) M {
	t.Helper()
	model, err := pretrained.Load[M](t.Context(), folder, options...)
	expect.NoError(t, err)
	return model
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func preprocessing(t *testing.T, p vision.Preprocessor) images.Preprocessing {
	t.Helper()
	parsed, err := images.ParsePreprocessor(p.JSON, p.ModelType)
	if p.ModelType == vision.Timm {
		parsed, err = images.ParseTimm(p.JSON)
	}
	expect.NoError(t, err)
	return parsed
}

func TestNewLabelsTrainAndSurviveASave(t *testing.T) {
	timm := t.TempDir()
	small := resnet.New(resnet.Config{Blocks: [4]int{1, 1, 1, 1}, Channels: 3, Width: 2, Stem: 64, Classes: 2})
	small.Preprocessing = resnet.Preprocessing{Size: []int{3, 40, 40}, Crop: 0.8}
	expect.NoError(t, pretrained.Save(timm, small, nil))
	folders := []string{timm}
	for _, name := range []string{"vit", "dinov2", "dinov2-swiglu", "resnet", "resnet-classifier"} {
		folder := filepath.Join(t.TempDir(), name)
		expect.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join("testdata", name))))
		file := []byte(`{"image_processor_type": "ViTImageProcessor", "size": 40}`)
		expect.NoError(t, os.WriteFile(filepath.Join(folder, vision.PreprocessorFile), file, 0o666))
		folders = append(folders, folder)
	}
	labels, pixels := []string{"no", "yes"}, tensor.Randn(2, 3, 40, 40)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			model := load[vision.Classifier](t, folder, pretrained.NewHead(labels...))
			module.Train(model)
			targets := tensor.FromSlice([]int64{0, 1}, 2)
			expect.NoError(t, grad.Backward(model.Classes().Loss(model.Forward(pixels), targets)))
			expect.NoError(t, optim.NewSGD(model, 0.01).Step())
			module.Eval(model)

			saved := t.TempDir()
			expect.NoError(t, pretrained.Save(saved, model, nil))
			again := load[vision.Classifier](t, saved)
			if got := again.Classes().Labels; !slices.Equal(got, labels) {
				t.Errorf("the labels are %q", got)
			}
			if !again.Forward(pixels).Equal(model.Forward(pixels)) {
				t.Error("the logits changed")
			}
			before, after := load[vision.Embedder](t, folder), load[vision.Embedder](t, saved)
			equal(t, preprocessing(t, after.Preprocessor()), preprocessing(t, before.Preprocessor()))
			equal(t, preprocessing(t, again.Preprocessor()), preprocessing(t, before.Preprocessor()))
		})
	}
}

func TestLabelsAreRead(t *testing.T) {
	got := load[vision.Classifier](t, "testdata/vit-classifier").Classes().Labels
	equal(t, got, []string{"cat", "dog", "émeu"})
}

func TestDropPathSkipsABranchForAWholeImage(t *testing.T) {
	block := load[*vit.Model](t, "testdata/dinov2").Blocks[0]
	module.Train(block)
	x := tensor.Randn(256, 3, 8)
	changed := tensor.ToSlice[float32](block.Forward(x).Sub(x).Abs().Amax(2).Detach())
	skipped := 0
	for tokens := range slices.Chunk(changed, 3) {
		if slices.Min(tokens) == 0 {
			skipped++
			equal(t, slices.Max(tokens), 0)
		}
	}
	if skipped < 20 || skipped > 120 { // both branches are skipped for one image in four
		t.Errorf("%d of 256 images skipped the block", skipped)
	}
}

func TestNewResNetHeadsAreDrawnAsInPyTorch(t *testing.T) {
	var labels []string
	for i := range 200 {
		labels = append(labels, fmt.Sprint(i))
	}
	check := func(out *nnlayers.Linear) {
		t.Helper()
		weight := out.Weight.Stored().Detach()
		largest := slices.Max(tensor.ToSlice[float32](weight.Abs()))
		if share := float64(largest) * math.Sqrt(float64(weight.Size(1))); share < 0.95 || share > 1.001 {
			t.Errorf("the largest weight is %v of 1/√inputs", share)
		}
	}
	tensor.Seed(1)
	head := pretrained.NewHead(labels...)
	check(load[*vision.ImageClassifier](t, "testdata/resnet", head).Out)
	check(load[*resnet.Model](t, "../pretrained/testdata/resnet18", head).FC)
}
