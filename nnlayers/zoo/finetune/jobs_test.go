package finetune

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
)

const tinyModels = "../pretrained/testdata/"

func write(t *testing.T, path, content string) string {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	expect.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

// copyWith returns a copy of a model's folder with one more file.
func copyWith(t *testing.T, folder, name, content string) string {
	copied := t.TempDir()
	expect.NoError(t, os.CopyFS(copied, os.DirFS(folder)))
	write(t, filepath.Join(copied, name), content)
	return copied
}

func lines(count int, line func(i int) string) string {
	var b strings.Builder
	for i := range count {
		b.WriteString(line(i) + "\n")
	}
	return b.String()
}

func newJob(t *testing.T, model, file, content string) Job {
	return Job{
		Model: model, Data: write(t, filepath.Join(t.TempDir(), file), content),
		Out: filepath.Join(t.TempDir(), "out"), Settings: Settings{Steps: 30, Batch: 8, Rate: 0.01},
	}
}

var letters = []string{"a", "e", "t"}

func textJob(t *testing.T) Job {
	return newJob(t, tinyModels+"bert", "data.csv", "text,label\n"+lines(60, func(i int) string {
		return fmt.Sprintf("%s%d,%s", strings.Repeat(letters[i/20]+" ", 3+i%4), i, letters[i/20])
	}))
}

// pairJob has the class in the second text.
func pairJob(t *testing.T) Job {
	j := newJob(t, tinyModels+"bert", "data.tsv", "x\ty\tlabel\n"+lines(60, func(i int) string {
		return fmt.Sprintf("o %d\t%s\t%d", i, strings.Repeat(letters[i%2]+" ", 5), i%2)
	}))
	j.Columns.Text, j.Columns.Pair = "x", "y"
	return j
}

func plainJob(t *testing.T) Job {
	j := newJob(t, tinyModels+"gpt2", "data.txt", lines(40, func(i int) string {
		return fmt.Sprint("To be, or not to be ", i)
	}))
	j.MaxLength, j.Steps = 24, 10
	return j
}

func chats(count int) string {
	return lines(count, func(i int) string {
		return fmt.Sprintf(`{"messages": [{"role": "user", "content": "Is %d ready?"}, `+
			`{"role": "assistant", "content": "Aye, captain."}]}`, i)
	})
}

const chatTemplate = `{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}` +
	`{% if add_generation_prompt %}assistant:{% endif %}`

func chatJob(t *testing.T) Job {
	model := copyWith(t, tinyModels+"llama", "chat_template.jinja", chatTemplate)
	j := newJob(t, model, "data.jsonl", chats(20))
	j.Steps, j.Batch = 10, 4
	return j
}

// imageFolder has noisy images whose class is their strongest colour.
func imageFolder(t *testing.T, perClass, size int) string {
	folder, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for class, name := range []string{"red", "green"} {
		for i := range perClass {
			picture := image.NewRGBA(image.Rect(0, 0, size+i%3, size))
			for y := range size {
				for x := range size + i%3 {
					rgb := [3]uint8{uint8(random.IntN(80)), uint8(random.IntN(80)), uint8(random.IntN(80))}
					rgb[class] += 170
					picture.Set(x, y, color.RGBA{rgb[0], rgb[1], rgb[2], 255})
				}
			}
			var file bytes.Buffer
			expect.NoError(t, png.Encode(&file, picture))
			write(t, filepath.Join(folder, name, fmt.Sprint(i, ".png")), file.String())
		}
	}
	return folder
}

func imageJob(t *testing.T) Job {
	const preprocessor = `{"image_processor_type": "ViTImageProcessor", "size": 32}`
	model := copyWith(t, "../vision/testdata/resnet", "preprocessor_config.json", preprocessor)
	j := newJob(t, model, "unused", "")
	j.Data = imageFolder(t, 15, 20)
	return j
}

var jobs = map[string]func(*testing.T) Job{
	"texts": textJob, "pairs": pairJob, "images": imageJob, "plain": plainJob, "chats": chatJob,
}
