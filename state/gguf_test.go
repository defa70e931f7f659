package state_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// packed spells values as GGUF does: an int has 64 bits, and a string starts with its length.
func packed(values ...any) (b []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			b = append(append(b, packed(len(v))...), v...)
		case int:
			b = binary.LittleEndian.AppendUint64(b, uint64(v))
		default:
			b = expect.Must(binary.Append(b, binary.LittleEndian, v))
		}
	}
	return b
}

func ggufOf(tensors, fields int, rest ...any) []byte {
	return slices.Concat([]byte("GGUF"), packed(uint32(3), tensors, fields), packed(rest...), make([]byte, 200))
}

func vectorInGGUF(key string, length int, kind uint32, offset int) []byte {
	return packed(key, uint32(1), length, kind, offset)
}

func TestDamagedGGUF(t *testing.T) {
	const text, list, whole = uint32(8), uint32(9), uint32(4)
	for phrase, data := range map[string][]byte{
		"truncated":            []byte("GGUF\x03\x00"),
		"version 1":            packed([]byte("GGUF"), uint32(1), 0, 0),
		"big-endian":           packed([]byte("GGUF\x00\x00\x00\x03"), 0, 0),
		"GGML file":            packed([]byte("tjgg"), 1, 2, 3, 4),
		"131072 tensors":       ggufOf(1<<40, 0),
		"fields are over":      ggufOf(0, 1<<40),
		"passes the end":       ggufOf(0, 1, "a", text, 1<<50),
		"a length of 18446":    ggufOf(0, 1, "a", list, text, -1),
		"a length of 46116":    ggufOf(0, 1, "a", list, whole, 1<<62),
		"arrays of arrays":     ggufOf(0, 1, "a", list, list, 1),
		"no type of value 13":  ggufOf(0, 1, "a", uint32(13)),
		"two fields":           ggufOf(0, 2, "a", text, "x", "a", text, "y"),
		"power of two":         ggufOf(0, 1, "general.alignment", whole, uint32(0)),
		"dimensions are over":  ggufOf(1, 0, "w", uint32(1<<31)),
		"overflows":            ggufOf(1, 0, "w", uint32(2), 1<<40, 1<<40, uint32(0), 0),
		"whole blocks of 32":   ggufOf(1, 0, vectorInGGUF("w", 33, 8, 0)),
		"the data ends at":     ggufOf(1, 0, vectorInGGUF("w", 1000, 0, 0)),
		"at offset 9223372036": ggufOf(1, 0, vectorInGGUF("w", 1, 0, -32)),
		"no multiple of 32":    ggufOf(1, 0, vectorInGGUF("w", 1, 0, 4)),
		"overlap":              ggufOf(2, 0, vectorInGGUF("v", 9, 0, 0), vectorInGGUF("w", 1, 0, 32)),
		"two tensors":          ggufOf(2, 0, vectorInGGUF("w", 1, 0, 0), vectorInGGUF("w", 1, 0, 32)),
	} {
		expect.Error(t, readBytes(data), phrase)
	}
	data := ggufOf(1, 0, vectorInGGUF("w", 256, 11, 0))
	f := expect.Must(state.OpenReader(bytes.NewReader(data), int64(len(data))))
	equal(t, f.Inert(), []state.Inert{{Key: "w", Kind: "tensor of type Q3_K"}})
}

func sampleFile(t testing.TB, name string, options ...state.SaveOption) string {
	path, f := filepath.Join(t.TempDir(), name), tensor.Factory{Generator: tensor.NewGenerator(1)}
	dict := state.Dict{"a.weight": f.Randn(3, 32), "a.bias": f.Randn(3), "b.weight": f.Randn(2, 5).To(tensor.BFloat16)}
	expect.NoError(t, state.Write(path, dict, options...))
	return path
}

var sampleFields = state.WithFields(state.Fields{
	"eps": state.NewField[float32](1e-5), "tokens": state.NewListField([]string{"a", "", "bc"}),
	"count": state.NewField[uint32](3), "types": state.NewListField([]int32{1, -2}), "on": state.NewField(true),
})

func TestGGUFKeepsFieldsWhenConverted(t *testing.T) {
	dense := expect.Must(state.Open(sampleFile(t, "dense.gguf", sampleFields)))
	defer dense.Close()
	path := filepath.Join(t.TempDir(), "small.gguf")
	expect.NoError(t, dense.SaveAs(path, state.Quantized(tensor.Q4_0), state.FloatsAs(tensor.Float16)))
	small := expect.Must(state.Open(path))
	defer small.Close()
	equal(t, small.Entries(), []state.Entry{
		{Key: "a.bias", DType: "float32", Shape: []int{3}, Bytes: 12},
		{Key: "a.weight", DType: "float32", Encoding: tensor.Q4_0, Shape: []int{3, 32}, Bytes: 54},
		{Key: "b.weight", DType: "float16", Shape: []int{2, 5}, Bytes: 20},
	})
	var (
		eps    float64
		count  int
		tokens []string
		types  []int
	)
	fields := small.Fields()
	for _, err := range []error{
		state.ReadField(fields, "eps", &eps), state.ReadField(fields, "count", &count),
		state.ReadField(fields, "tokens", &tokens), state.ReadField(fields, "types", &types),
	} {
		expect.NoError(t, err)
	}
	equal(t, []any{eps, count, tokens, types}, []any{1e-5, 3, []string{"a", "", "bc"}, []int{1, -2}})
	equal(t, small.Metadata()["on"], "true")
	expect.Error(t, state.ReadField(fields, "types", &count), "types", "[2 of int32]")
	expect.Error(t, state.ReadField(fields, "eps", &count), "eps")

	w := expect.Must(dense.Tensor("a.weight"))
	equal(t, expect.Must(state.Diff(dense, small))[0].MaxAbs,
		w.To(tensor.Float64).Sub(w.Quantize(tensor.Q4_0).Dequantize().To(tensor.Float64)).Abs().Amax().Item())
	expect.Error(t, dense.SaveAs(path, state.Quantized(tensor.Int8Rows)), "GGUF cannot hold", "int8")
	expect.Error(t, dense.SaveAs(path+".pt", state.Quantized(tensor.Q8_0)), "only safetensors and GGUF")
	expect.Error(t, dense.SaveAs(path, state.Quantized(tensor.Q8_0, "a")), "nothing to quantize")
}

func TestGGUFCutAnywhereIsRefused(t *testing.T) {
	data := expect.Must(os.ReadFile(sampleFile(t, "a.gguf", sampleFields, state.Quantized(tensor.Q8_0))))
	const padding = 12
	for end := len("GGUF"); end < len(data)-padding; end++ {
		expect.Error(t, readBytes(data[:end]), "truncated")
	}
}

func TestDamagedQuantizedSafetensors(t *testing.T) {
	data := expect.Must(os.ReadFile(sampleFile(t, "a.safetensors", state.Quantized(tensor.Q8_0))))
	expect.NoError(t, readBytes(data))
	for _, c := range [][3]string{
		{"q8_0", "q9_9", "unknown"}, {"q8_0", "q4_0", "size mismatch"}, {"[3,32]", "[3,33]", "whole blocks"},
	} {
		expect.Error(t, readBytes(bytes.Replace(data, []byte(c[0]), []byte(c[1]), 1)), "a.weight", c[2])
	}
}

func FuzzGGUF(f *testing.F) {
	f.Add(expect.Must(os.ReadFile(sampleFile(f, "a.gguf", sampleFields, state.Quantized(tensor.Q4_0)))))
	f.Add(ggufOf(2, 0, vectorInGGUF("v", 256, 12, 0), vectorInGGUF("w", 256, 11, 160)))
	f.Add(expect.Must(os.ReadFile(sampleFile(f, "a.safetensors", state.Quantized(tensor.Int8Rows)))))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzOpen(t, data)
		file, err := state.OpenReader(bytes.NewReader(data), int64(len(data)))
		if err != nil || file.Format() != "gguf" {
			return
		}
		expect.Must(state.Diff(file, file))
		for key, field := range file.Fields() {
			asNumbers := state.ReadField(file.Fields(), key, new([]float64))
			asStrings := state.ReadField(file.Fields(), key, new([]string))
			equal(t, asNumbers == nil || asStrings == nil, field.IsList())
		}
	})
}
