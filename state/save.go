package state

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/durable"
	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// reservedMetadata begins the metadata keys that Strut itself writes.
const reservedMetadata = "strut."

// Save writes a model's parameters and saved buffers in the format that path's extension names: .safetensors;
// .safetensors.index.json for shards; .gguf; .pt, .pth, .th, .bin or .ckpt for PyTorch; .npz; or
// .npy for a single tensor.
// Quantized weights stay so in safetensors and GGUF, and the other formats get their values.
//
// The save is atomic and durable: after a crash or an error, path holds what it held before, and once Save returns
// nil the new file is on the disk. Nothing may write to the model meanwhile.
func Save(path string, model module.Module, options ...SaveOption) error {
	slots, err := slotsOf(model)
	if err == nil {
		s := saveSettingsOf(options)
		s.nameTies = true
		err = save(path, itemsOfSlots(slots), s)
	}
	return wrap("save", path, err)
}

// WriteFile has write fill a file that goes with the weights, such as a configuration, and puts it
// at path as [Save] would: atomically, durably, and with the permissions of a file that it replaces.
func WriteFile(path string, write func(io.Writer) error) error {
	return wrap("write", path, durable.Write(path, write))
}

func save(path string, items []item, s *settings) error {
	kind, err := formatToWrite(path)
	if err != nil {
		return err
	}
	metadata, err := s.metadataFor(kind)
	if err != nil {
		return err
	}
	if items, err = outgoing(items, s); err != nil {
		return err
	}
	outputs, err := s.outputsOf(items, kind)
	if err != nil {
		return err
	}
	if kind == formatIndex || kind == formatGGUF || kind == formatSafetensors && !s.nameTies {
		untie(outputs)
	}
	if kind == formatIndex {
		return saveShards(path, outputs, metadata, s.shardBytes)
	}
	return saveOneFile(path, kind, outputs, metadata)
}

func saveOneFile(path string, kind *format, outputs []stored.Output, metadata map[string]string) error {
	write, err := fillerOf(kind, outputs, metadata)
	if err != nil {
		return err
	}
	return durable.Write(path, write)
}

// A filler writes the content of one file.
type filler func(io.Writer) error

func fillerOf(kind *format, outputs []stored.Output, metadata map[string]string) (filler, error) {
	if len(outputs) > stored.MaxTensors {
		return nil, stored.ErrTooManyTensors
	}
	if tiesExpandTooFar(outputs) {
		untie(outputs)
	}
	return func(w io.Writer) error { return kind.write(w, outputs, metadata) }, nil
}

func untie(outputs []stored.Output) {
	for i := range outputs {
		outputs[i].TiedTo = ""
	}
}

// tiesExpandTooFar reports whether a file that held each tied tensor once could be past the limit on expansion.
func tiesExpandTooFar(outputs []stored.Output) bool {
	var all, once int64
	for _, o := range outputs {
		if all += o.Size(); o.TiedTo == "" {
			once += o.Size()
		}
	}
	return all > stored.MaxExpanded(once)
}

func (s *settings) metadataFor(kind *format) (map[string]string, error) {
	if len(s.metadata) > 0 && !kind.hasMetadata {
		return nil, errors.New("only safetensors files have metadata, and GGUF files")
	}
	if len(s.fields) > 0 && kind != formatGGUF {
		return nil, errors.New("only GGUF files have fields")
	}
	all := map[string]string{}
	maps.Copy(all, s.inherited)
	for key, value := range s.metadata {
		if strings.HasPrefix(key, reservedMetadata) {
			return nil, fmt.Errorf("metadata key %q: those that begin with %q are reserved", key, reservedMetadata)
		}
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("metadata %q is not valid UTF-8", key)
		}
		all[key] = value
	}
	if kind == formatGGUF {
		return s.fieldsToWrite(all)
	}
	return all, nil
}

// outgoing filters, transforms and renames.
func outgoing(items []item, s *settings) ([]item, error) {
	before := len(items)
	items, err := s.keepTuned(s.filter(items))
	if err != nil {
		return nil, err
	}
	const advice = "save it in the OnFirst of its Shards or Pipeline, or in a Checkpoint"
	if err := refuseDivided(items, advice); err != nil {
		return nil, err
	}
	if err := s.readTransformed(items); err != nil {
		return nil, err
	}
	items, err = s.rename(items)
	if err == nil && before > 0 && len(items) == 0 {
		return nil, fmt.Errorf("the options leave none of the %d tensors", before)
	}
	return items, err
}

// outputsOf describes items to a format's writer. They are converted one at a time, as they are
// written.
func (s *settings) outputsOf(items []item, kind *format) ([]stored.Output, error) {
	switch {
	case s.floats != nil && !s.floats.IsFloat():
		return nil, fmt.Errorf("floats cannot be saved as %s", *s.floats)
	case s.quantize != nil && !kind.hasBlocks:
		return nil, errors.New("only safetensors and GGUF files hold quantized tensors")
	}
	encodings, err := s.quantizations(items)
	if err != nil {
		return nil, err
	}
	outputs := make([]stored.Output, len(items))
	for i, first := range firstOfTies(items) {
		if !utf8.ValidString(items[i].key) {
			return nil, fmt.Errorf("key %q is not valid UTF-8", items[i].key)
		}
		outputs[i] = s.outputOf(items[first], encodings[i], kind)
		if first != i {
			outputs[i].Key, outputs[i].TiedTo = items[i].key, items[first].key
		}
	}
	return outputs, nil
}

func (s *settings) outputOf(it item, encoding tensor.Encoding, kind *format) stored.Output {
	o := stored.Output{Key: it.key, DType: it.dtype(), Shape: it.shape()}
	staysWide := kind == formatGGUF && len(o.Shape) < 2
	if s.floats != nil && isFloat(o.DType) && !s.quantizes(it) && !staysWide {
		o.DType = stored.DType(s.floats.String())
		o.Write = func(w io.Writer) error { return writeConverted(w, it, *s.floats) }
		return o
	}
	switch {
	case encoding == tensor.F16: // every format has a plain type for these bytes
		o.DType = stored.Float16
	case encoding == tensor.BF16:
		o.DType = stored.BFloat16
	case !kind.hasBlocks:
		encoding = tensor.Dense
	case encoding != tensor.Dense:
		o.DType, o.Encoding = o.DType.Widened(), encoding
	}
	o.Write = func(w io.Writer) error { return it.writeAs(w, encoding) }
	return o
}

func isFloat(stored stored.DType) bool {
	dtype, err := tensor.ParseDType(string(stored.Widened()))
	return err == nil && dtype.IsFloat()
}

func writeConverted(w io.Writer, it item, dtype tensor.DType) error {
	one := []item{it}
	if err := readAll(one); err != nil {
		return err
	}
	if err := replaceEach(one, func(t *tensor.Tensor) (*tensor.Tensor, error) { return convert(t, dtype) }); err != nil {
		return err
	}
	return one[0].writeAs(w, tensor.Dense)
}
