package images

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"os"
	"regexp"

	"golang.org/x/image/webp"

	"github.com/strut/strut/tensor/data/images/internal/jpeg"
)

// MaxFileBytes is the largest file that is read.
const MaxFileBytes = 1 << 28

var errLargeFile = fmt.Errorf("the file is past the limit of %d MiB", MaxFileBytes>>20)

type format struct {
	name     string
	size     func([]byte) (width, height int, err error)
	decode   func([]byte) (*Image, error)
	metadata func([]byte) metadata
}

var (
	jpegFormat = &format{"JPEG", jpeg.Size, decodeJPEG, jpegMetadata}
	pngFormat  = &format{"PNG", sizeFrom(png.DecodeConfig), decodePNG, pngMetadata}
	webpFormat = &format{"WebP", sizeFrom(webp.DecodeConfig), decodeWebP, webpMetadata}
)

func sizeFrom(decodeConfig func(io.Reader) (image.Config, error)) func([]byte) (int, int, error) {
	return func(file []byte) (int, int, error) {
		config, err := decodeConfig(bytes.NewReader(file))
		return config.Width, config.Height, err
	}
}

// Open reads a JPEG, PNG or WebP file, whatever its extension, as [Decode] does.
func Open(path string) (*Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return decodeFile(file, path)
}

// OpenFS is [Open] for a file of fsys.
func OpenFS(fsys fs.FS, name string) (*Image, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	return decodeFile(file, name)
}

func decodeFile(file fs.File, name string) (*Image, error) {
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileBytes {
		return nil, fmt.Errorf("%s: %w", name, errLargeFile)
	}
	m, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

// Decode reads a JPEG, PNG or WebP image, turns it upright by its EXIF orientation and
// converts it to RGB, like load_image in transformers.
func Decode(r io.Reader) (*Image, error) {
	buffered := bufio.NewReader(io.LimitReader(r, MaxFileBytes+1))
	start, err := buffered.Peek(32)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	f, err := formatOf(start)
	if err != nil {
		return nil, err
	}
	file, err := io.ReadAll(buffered)
	if err != nil {
		return nil, err
	}
	if len(file) > MaxFileBytes {
		return nil, errLargeFile
	}
	width, height, err := f.size(file)
	if err != nil {
		return nil, f.unreadable(err)
	}
	if err := (Size{height, width}).check(); err != nil {
		return nil, err
	}
	m, err := f.decode(file)
	if err != nil {
		return nil, f.unreadable(err)
	}
	return m.oriented(f.metadata(file).orientation()), nil
}

func (f *format) unreadable(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s file is cut short: %w", f.name, io.ErrUnexpectedEOF)
	}
	return fmt.Errorf("cannot decode the %s file: %w", f.name, cause)
}

// otherFormats are told apart only to name them in an error.
var otherFormats = []struct {
	name  string
	start *regexp.Regexp
}{
	{"GIF", regexp.MustCompile(`^GIF8`)},
	{"BMP", regexp.MustCompile(`^BM`)},
	{"TIFF", regexp.MustCompile(`^(II\*\x00|MM\x00\*)`)},
	{"HEIC", regexp.MustCompile(`ftyp(hei|mif1)`)},
	{"AVIF", regexp.MustCompile(`ftypavi`)},
	{"PDF", regexp.MustCompile(`^%PDF`)},
	{"HTML or SVG", regexp.MustCompile(`^\s*<`)},
	{"a Git LFS pointer", regexp.MustCompile(`^version https://git-lfs`)},
	{"empty", regexp.MustCompile(`^$`)},
}

func formatOf(start []byte) (*format, error) {
	has := func(at int, s string) bool {
		return len(start) > at && bytes.HasPrefix(start[at:], []byte(s))
	}
	switch {
	case has(0, "\xff\xd8\xff"):
		return jpegFormat, nil
	case has(0, "\x89PNG"):
		return pngFormat, nil
	case has(0, "RIFF") && has(8, "WEBP"):
		const flagsAt, animated = 20, 2
		if has(12, "VP8X") && len(start) > flagsAt && start[flagsAt]&animated != 0 {
			return nil, errors.New("the file is an animated WebP; save one frame of it")
		}
		return webpFormat, nil
	}
	for _, other := range otherFormats {
		if other.start.Match(start) {
			return nil, fmt.Errorf("the file is %s, not a JPEG, PNG or WebP image", other.name)
		}
	}
	return nil, errors.New("the file is not a JPEG, PNG or WebP image")
}

func decodeJPEG(file []byte) (*Image, error) {
	m, err := jpeg.Decode(file)
	if err != nil {
		return nil, err
	}
	return fromJPEG(m), nil
}

func decodePNG(file []byte) (*Image, error) {
	m, err := png.Decode(bytes.NewReader(file))
	if err != nil && !bytes.Contains(file, []byte("IEND")) {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	return FromImage(m), nil
}

func decodeWebP(file []byte) (*Image, error) {
	m, err := webp.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if withAlpha, ok := m.(*image.NYCbCrA); ok {
		m = &withAlpha.YCbCr
	}
	if planes, ok := m.(*image.YCbCr); ok {
		return fromLossyWebP(planes), nil
	}
	return FromImage(m), nil
}
