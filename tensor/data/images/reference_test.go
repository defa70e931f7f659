package images

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// reference is written by testdata/make.py.
var reference = expect.Must(zip.OpenReader("testdata/reference.zip"))

func largestDifference(got, want *Image) int {
	if got.Size != want.Size {
		return math.MaxInt
	}
	largest := 0
	for i, v := range got.Pix {
		largest = max(largest, int(max(v, want.Pix[i])-min(v, want.Pix[i])))
	}
	return largest
}

func TestDecodeGivesPillowsPixels(t *testing.T) {
	for _, entry := range expect.Must(fs.ReadDir(reference, "decode")) {
		got, err := OpenFS(reference, "decode/"+entry.Name())
		if err != nil {
			t.Error(err)
			continue
		}
		want := expect.Must(OpenFS(reference, "decoded/"+entry.Name()+".png"))
		if d := largestDifference(got, want); d != 0 {
			t.Errorf("%s differs by %d", entry.Name(), d)
		}
	}
}

func TestResizeGivesPillowsPixels(t *testing.T) {
	for _, entry := range expect.Must(fs.ReadDir(reference, "resized")) {
		parts, want := strings.Split(entry.Name(), "-"), expect.Must(OpenFS(reference, "resized/"+entry.Name()))
		got := expect.Must(expect.Must(OpenFS(reference, parts[0]+".png")).Resize(want.Size, Filter(parts[1])))
		if d := largestDifference(got, want); d != 0 {
			t.Errorf("%s differs by %d", entry.Name(), d)
		}
	}
}

func TestPreprocessingMatchesItsLibraryAndIsWrittenBack(t *testing.T) {
	for _, entry := range expect.Must(fs.ReadDir(reference, "configs")) {
		name := entry.Name()
		file := expect.Must(fs.ReadFile(reference, "configs/"+name))
		var p, again Preprocessing
		if strings.HasPrefix(name, "timm") {
			p = expect.Must(ParseTimm(file))
			again = expect.Must(ParseTimm(fmt.Appendf(nil, `{"pretrained_cfg": %s}`, expect.Must(p.TimmConfig()))))
		} else {
			p = expect.Must(ParsePreprocessor(file, ""))
			again = expect.Must(ParsePreprocessor(expect.Must(p.PreprocessorConfig()), ""))
		}
		if again != p.withDefaults() {
			t.Errorf("%s: wrote %+v and read %+v", name, p, again)
		}
		for _, source := range []string{"wide", "small"} {
			got := tensor.ToSlice[float32](expect.Must(p.Tensor(expect.Must(OpenFS(reference, source+".png")))))
			stored := expect.Must(fs.ReadFile(reference, "tensors/"+name+"-"+source))
			want := make([]float32, len(got))
			if expect.Must(binary.Decode(stored, binary.LittleEndian, want)) != len(stored) {
				t.Fatalf("%s of %s has too few values", name, source)
			}
			for i := range want {
				if math.Abs(float64(got[i]-want[i])) > 1e-5 {
					t.Errorf("%s of %s: value %d is %v, want %v", name, source, i, got[i], want[i])
					break
				}
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range expect.Must(fs.Glob(reference, "decode/*")) {
		f.Add(expect.Must(fs.ReadFile(reference, name)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if format, err := formatOf(file); err == nil {
			if width, height, _ := format.size(file); width*height > 1<<16 {
				return // allowed, but slow
			}
		}
		if m, err := Decode(bytes.NewReader(file)); err == nil && len(m.Pix) != 3*m.Width*m.Height {
			t.Errorf("%d values for %v", len(m.Pix), m.Size)
		}
	})
}

func FuzzOrientation(f *testing.F) {
	for _, name := range expect.Must(fs.Glob(reference, "decode/turned[67]*")) {
		f.Add(expect.Must(fs.ReadFile(reference, name)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		blocks := []metadata{jpegMetadata(file), pngMetadata(file), webpMetadata(file), {exif: file}}
		for _, m := range blocks {
			stated := bytes.Contains(file, []byte{1, 0x12}) || bytes.Contains(file, []byte{0x12, 1})
			if m.orientation() != (orientation{}) && !stated && m.xmp == nil {
				t.Error("found an orientation in a file without one")
			}
		}
	})
}

func BenchmarkResize(b *testing.B) {
	m := newImage(Size{1080, 1920})
	for b.Loop() {
		expect.Must(m.Resize(Size{224, 224}, Bicubic))
	}
}
