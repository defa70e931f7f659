package pytorch

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/strut/strut/state/internal/pickle"
	"github.com/strut/strut/state/internal/stored"
)

// partsOf returns the dense tensors that make up a sparse or quantized one, under the names of the PyTorch methods
// that return them, or nil for any other call.
func partsOf(rebuild pickle.Global, args pickle.Tuple) []pickle.Entry {
	switch {
	case rebuild == "torch._utils._rebuild_sparse_tensor" && len(args) == 2:
		data, _ := args[1].(pickle.Tuple)
		return named(sparseParts[textArgument(args[0])], data)
	case rebuild == "torch._utils._rebuild_qtensor" && len(args) > 4:
		ref, _ := parseReference(args[0])
		scheme, _ := args[4].(pickle.Tuple)
		if len(scheme) == 0 || ref.packed {
			return nil
		}
		name, _ := scheme[0].(pickle.Global)
		return named(quantizedParts[name], append(pickle.Tuple{call(rebuildV1, args[:4]...)}, scheme[1:min(len(scheme), 4)]...))
	}
	return nil
}

var (
	byRow, byColumn = []string{"crow_indices", "col_indices", "values", "size"}, []string{"ccol_indices", "row_indices", "values", "size"}
	perChannel      = []string{"int_repr", "q_per_channel_scales", "q_per_channel_zero_points", "q_per_channel_axis"}

	sparseParts = map[string][]string{
		"torch.sparse_coo": {"indices", "values", "size"},
		"torch.sparse_csr": byRow, "torch.sparse_bsr": byRow, "torch.sparse_csc": byColumn, "torch.sparse_bsc": byColumn,
	}
	quantizedParts = map[pickle.Global][]string{
		"torch.per_tensor_affine":  {"int_repr", "q_scale", "q_zero_point"},
		"torch.per_channel_affine": perChannel, "torch.per_channel_affine_float_qparams": perChannel,
	}
)

// named pairs names with tensors, or returns nil unless each has one.
func named(names []string, values pickle.Tuple) (parts []pickle.Entry) {
	if len(values) < len(names) {
		return nil
	}
	for i, name := range names {
		part := asTensor(values[i])
		if part == nil {
			return nil
		}
		parts = append(parts, pickle.Entry{Key: name, Value: part})
	}
	return parts
}

// asTensor makes a tensor of a number or a size. It passes a call on, and returns nil for anything else.
func asTensor(v pickle.Value) pickle.Value {
	switch v := v.(type) {
	case float64:
		return constant(stored.Float64, []int{}, math.Float64bits(v))
	case int64:
		return constant(stored.Int64, []int{}, uint64(v))
	}
	if size, ok := integers(v); ok {
		words := make([]uint64, len(size))
		for i, n := range size {
			words[i] = uint64(n)
		}
		return constant(stored.Int64, []int{len(size)}, words...)
	}
	if o, ok := v.(*pickle.Object); ok && o.Call != nil {
		return o
	}
	return nil
}

func constant(dtype stored.DType, shape []int, words ...uint64) *stored.Tensor {
	var data []byte
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return &stored.Tensor{DType: dtype, Shape: shape, Storage: &stored.Storage{File: bytes.NewReader(data), Size: int64(len(data))}}
}
