package images

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestDecodeNamesTheCause(t *testing.T) {
	huge := expect.Must(fs.ReadFile(reference, "wide.png"))
	copy(huge[16:], "\x00\x00\xff\xff\x00\x00\xff\xff")
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	cases := map[string]string{
		"": "empty", "GIF89a": "is GIF", "<!DOCTYPE html>": "HTML", "hello": "not a JPEG",
		string(huge): "65535 x 65535 is past the limit",
	}
	for _, name := range []string{"420.jpg", "420-progressive.jpg", "RGB.png", "lossy.webp"} {
		file := expect.Must(fs.ReadFile(reference, "decode/"+name))
		cases[string(file[:len(file)-40])] = "cut short"
	}
	for file, want := range cases {
		_, err := Decode(strings.NewReader(file))
		wantError(t, err, want)
	}
}

func TestSixteenBitsKeepTheHighByte(t *testing.T) {
	grey := image.NewGray16(image.Rect(2, 2, 3, 3))
	transparent := image.NewNRGBA64(image.Rect(0, 0, 1, 1))
	grey.SetGray16(2, 2, color.Gray16{0x80ff})
	transparent.SetNRGBA64(0, 0, color.NRGBA64{0x80ff, 0x8000, 0x8001, 0})
	for _, m := range []image.Image{grey, transparent} {
		if got := FromImage(m).Pix; !bytes.Equal(got, []byte{128, 128, 128}) {
			t.Errorf("%T gives %v", m, got)
		}
	}
}

func TestConfigsAreRefusedByName(t *testing.T) {
	for file, want := range map[string]string{
		`{"image_processor_type": "DetrImageProcessor"}`: "DetrImageProcessor",
		`{"do_pad": true}`: "do_pad",
		`{"resample": 5}`:  "resample 5",
		`{"size": {"shortest_edge": 8, "longest_edge": 9}}`: "longest_edge",
		`{"size": 100000}`:      "past the limit",
		`{"image_std": [1, 2]}`: "[1, 2]",
	} {
		_, err := ParsePreprocessor([]byte(file), "vit")
		wantError(t, err, want)
	}
	_, err := ParseTimm([]byte(`{"input_size": [3, 8, 8], "crop_mode": "border"}`))
	wantError(t, err, "border")
}

func writeFolder(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, name)
		expect.Must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.Must(0, os.WriteFile(path, expect.Must(fs.ReadFile(reference, "wide.png")), 0o644))
	}
	return dir
}

func TestFolder(t *testing.T) {
	dir := writeFolder(t, "dog/1.PNG", "dog/._1.png", "dog/notes.txt", "cat/old/2.jpg",
		".git/3.png", "__MACOSX/4.png", "cover.png")
	f := expect.Must(OpenFolder(dir))
	want := []File{{filepath.Join(dir, "cat/old/2.jpg"), 0}, {filepath.Join(dir, "dog/1.PNG"), 1}}
	if !slices.Equal(f.Files, want) || fmt.Sprint(f.Classes) != "[cat dog]" || len(f.Skipped) != 2 {
		t.Fatalf("got %+v", f)
	}
	set := Dataset(f.Files, Preprocessing{}, Augmentation{})
	batch := expect.Must(set.Batch([]int{1, 0}, nil))
	if got := fmt.Sprint(tensor.ToSlice[int64](batch.Labels)); got != "[1 0]" {
		t.Errorf("the labels are %s", got)
	}
	expect.Must(0, os.WriteFile(want[1].Path, nil, 0o644))
	wantError(t, f.Check(), "1.PNG: the file is empty")
	_, err := set.Batch([]int{0, 1}, nil)
	wantError(t, err, "1.PNG: the file is empty")
	_, err = OpenFolder(writeFolder(t, "cat/1.png", "dog/notes.txt"))
	wantError(t, err, "dog has no images")
}

func TestAugmentationsFollowTheBatchStream(t *testing.T) {
	files := expect.Must(OpenFolder(writeFolder(t, "a/1.png"))).Files
	p := Preprocessing{ShortestEdge: 12, Crop: Size{10, 10}, Filter: Bilinear}
	values := func(a Augmentation, seed uint64) []float32 {
		batch := expect.Must(Dataset(files, p, a).Batch(make([]int, 16), tensor.NewGenerator(seed)))
		return tensor.ToSlice[float32](batch.Images)
	}
	for _, a := range []Augmentation{
		{MinCropArea: 0.1}, {Shift: 20}, {FlipHorizontal: true}, {FlipVertical: true}, {Erase: 1},
		{Rotation: 30}, {Brightness: 0.4}, {Contrast: 0.4}, {Saturation: 0.4}, {Hue: 0.2},
	} {
		first := values(a, 1)
		if len(first) != 16*300 || !slices.Equal(first, values(a, 1)) || slices.Equal(first, values(a, 2)) {
			t.Errorf("%+v does not depend on the stream alone", a)
		}
	}
}

func TestHueAndRotation(t *testing.T) {
	m := &Image{Size{1, 3}, []uint8{200, 50, 10, 10, 200, 50, 50, 10, 200}}
	if m.turnHue(1.0 / 3); !bytes.Equal(m.Pix, []uint8{10, 200, 50, 50, 10, 200, 200, 50, 10}) {
		t.Errorf("a third of the circle gives %v", m.Pix)
	}
	square := expect.Must(OpenFS(reference, "wide.png")).crop(image.Rect(0, 0, 6, 6))
	if largestDifference(square.rotated(90), square.oriented(exifOrientations[8])) != 0 {
		t.Error("90 degrees is not a quarter turn anticlockwise")
	}
}
