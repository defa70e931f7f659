package state

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/strut/strut/state/internal/archive"
	"github.com/strut/strut/state/internal/stored"
)

// A source is a file with what tells its format.
type source struct {
	r       io.ReaderAt
	size    int64
	head    string           // its first bytes, never empty
	members []archive.Member // if it is a zip archive
}

// detect chooses a format by content.
func detect(r io.ReaderAt, size int64) (*format, source, error) {
	s, err := sourceOf(r, size)
	if err != nil {
		return nil, s, err
	}
	for _, f := range formats {
		if f.matches(s) {
			return f, s, nil
		}
	}
	if s.isDamagedSafetensors() {
		return formatSafetensors, s, nil // whose reader names the fault
	}
	return nil, s, s.whyNotWeights()
}

func sourceOf(r io.ReaderAt, size int64) (s source, err error) {
	if size == 0 {
		return s, errors.New("the file is empty")
	}
	head := make([]byte, min(size, 512))
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, size), head); err != nil {
		return s, stored.Truncated(err)
	}
	s = source{r: r, size: size, head: string(head)}
	if s.isZip() && !s.isSafetensors() {
		s.members, err = archive.Read(r, size)
	}
	return s, err
}

// A safetensors file has no magic number, and the length that it starts with can look like any
// other's. But text has no zero bytes, and no other format has four of them and then a brace.
func (s source) isSafetensors() bool { return len(s.head) > 8 && s.head[4:9] == "\x00\x00\x00\x00{" }

// isDamagedSafetensors accepts either the brace or a likely length alone, but not text.
func (s source) isDamagedSafetensors() bool {
	isBinary := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	if len(s.head) <= 8 || !strings.ContainsFunc(s.head[:8], isBinary) || s.isMarkup() {
		return false
	}
	return s.head[8] == '{' || s.head[3:8] == "\x00\x00\x00\x00\x00" && s.head[:3] != "\x00\x00\x00"
}

func (s source) isZip() bool {
	return strings.HasPrefix(s.head, "PK\x03\x04") || strings.HasPrefix(s.head, "PK\x05\x06")
}

func (s source) isJSON() bool {
	onlySpaceSoFar := s.text() == "" && s.size > int64(len(s.head))
	return s.isTextFrom("{") || onlySpaceSoFar
}

func (s source) isMarkup() bool { return s.isTextFrom("<") }

func (s source) isLFSPointer() bool { return strings.HasPrefix(s.text(), "version https://git-lfs") }

func (s source) isTextFrom(start string) bool {
	return strings.HasPrefix(s.text(), start) && !strings.Contains(s.head, "\x00")
}

func (s source) text() string {
	return strings.ToLower(strings.TrimSpace(strings.TrimPrefix(s.head, "\ufeff")))
}

// whyNotWeights recognizes what is often found in place of weights.
func (s source) whyNotWeights() error {
	head := s.head
	switch {
	case s.isLFSPointer():
		return errors.New("this is a Git LFS pointer, not the weights: fetch them with `git lfs pull`")
	case s.isMarkup():
		return errors.New("this is an HTML or XML page, not weights: the download probably failed or needs a login")
	case s.size < 32:
		return fmt.Errorf("truncated, or not a weights file: it has only %d bytes, %q", s.size, head)
	case slices.Contains([]string{"lmgg", "fmgg", "tjgg"}, head[:4]):
		return errors.New("this is a GGML file, which llama.cpp wrote before GGUF: get the model as GGUF")
	case head[0] == 0x80 && head[1] >= 2 && head[1] <= 5:
		return errors.New("this is a plain Python pickle: save the weights with torch.save")
	case strings.HasPrefix(head, "\x1f\x8b"), strings.HasPrefix(head[min(257, len(head)):], "ustar"):
		return errors.New("this is a gzip or tar archive: unpack it first")
	}
	return fmt.Errorf("unknown format: not safetensors, GGUF, ONNX, PyTorch, npy or npz; it starts with %q",
		head[:16])
}
