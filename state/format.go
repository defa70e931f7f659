package state

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/strut/strut/state/internal/gguf"
	"github.com/strut/strut/state/internal/numpy"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/internal/pytorch"
	"github.com/strut/strut/state/internal/safetensors"
	"github.com/strut/strut/state/internal/stored"
)

// A format is one way to lay tensors out in a file.
type format struct {
	name        string   // as File.Format gives it
	extensions  []string // of the paths that are written in it
	hasMetadata bool
	hasBlocks   bool // it can hold quantized tensors
	matches     func(source) bool
	read        func(source) (*stored.Contents, error)
	write       writer
}

type writer func(w io.Writer, outputs []stored.Output, metadata map[string]string) error

const indexExtension = ".safetensors.index.json"

// formats lists every format. A file has the first that matches it.
var formats = []*format{
	formatSafetensors,
	formatIndex,
	formatGGUF,
	formatONNX,
	{
		name:       "pytorch",
		extensions: []string{".pt", ".pth", ".th", ".bin", ".ckpt"},
		matches: func(s source) bool {
			_, found := pytorch.Folder(s.members)
			return found
		},
		read: func(s source) (*stored.Contents, error) {
			folder, _ := pytorch.Folder(s.members)
			return pytorch.ReadZip(s.members, folder)
		},
		write: withoutMetadata(pytorch.Write),
	},
	{
		name: "pytorch-legacy",
		matches: func(s source) bool {
			return s.head[0] == 0x80 && strings.Contains(s.head[:min(len(s.head), 32)], pytorch.LegacyMagic)
		},
		read: func(s source) (*stored.Contents, error) { return pytorch.ReadLegacy(s.r, s.size) },
	},
	{
		name:       "npz",
		extensions: []string{".npz"},
		matches:    source.isZip,
		read:       func(s source) (*stored.Contents, error) { return numpy.ReadNPZ(s.members) },
		write:      withoutMetadata(numpy.WriteNPZ),
	},
	{
		name:       "npy",
		extensions: []string{".npy"},
		matches:    func(s source) bool { return strings.HasPrefix(s.head, numpy.Magic) },
		read:       func(s source) (*stored.Contents, error) { return numpy.ReadNPY(s.r, s.size) },
		write:      withoutMetadata(numpy.WriteNPY),
	},
}

var formatSafetensors = &format{
	name:        "safetensors",
	extensions:  []string{".safetensors"},
	hasMetadata: true,
	hasBlocks:   true,
	matches:     source.isSafetensors,
	read:        func(s source) (*stored.Contents, error) { return safetensors.Read(s.r, s.size) },
	write:       safetensors.Write,
}

var formatGGUF = &format{
	name:        "gguf",
	extensions:  []string{".gguf"},
	hasMetadata: true,
	hasBlocks:   true,
	matches:     func(s source) bool { return strings.HasPrefix(s.head, gguf.Magic) },
	read:        func(s source) (*stored.Contents, error) { return gguf.Read(s.r, s.size) },
	write:       gguf.Write,
}

// Only the weights of an ONNX model are read here. Package onnx imports and writes whole ones.
var formatONNX = &format{
	name:    "onnx",
	matches: func(s source) bool { return onnxpb.Matches(s.head) },
	read:    func(s source) (*stored.Contents, error) { return onnxpb.ReadWeights(s.r, s.size, nil) },
}

// An index stands for several files, so parseIndex and saveShards read and write it. Its own read
// is reached only when a shard turns out to be JSON.
var formatIndex = &format{
	name:        "sharded",
	extensions:  []string{indexExtension},
	hasMetadata: true,
	hasBlocks:   true,
	matches:     source.isJSON,
	read: func(source) (*stored.Contents, error) {
		return nil, errors.New("it is JSON, not weights")
	},
}

func withoutMetadata(write func(io.Writer, []stored.Output) error) writer {
	return func(w io.Writer, outputs []stored.Output, _ map[string]string) error {
		return write(w, outputs)
	}
}

// formatToWrite chooses by extension.
func formatToWrite(path string) (*format, error) {
	path = strings.ToLower(path)
	var known []string
	for _, f := range formats {
		if slices.ContainsFunc(f.extensions, func(e string) bool { return strings.HasSuffix(path, e) }) {
			return f, nil
		}
		known = append(known, f.extensions...)
	}
	last := len(known) - 1
	return nil, fmt.Errorf("the extension %q names no format: use %s or %s",
		filepath.Ext(path), strings.Join(known[:last], ", "), known[last])
}

// parse reads and checks the header of a file in this format.
func (f *format) parse(s source) (*stored.Contents, error) {
	contents, err := f.read(s)
	if err != nil {
		return nil, err
	}
	return contents, contents.Validate(s.size)
}
