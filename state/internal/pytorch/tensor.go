package pytorch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/strut/strut/state/internal/pickle"
	"github.com/strut/strut/state/internal/stored"
)

const (
	rebuildV1      pickle.Global = "torch._utils._rebuild_tensor"
	rebuildV2      pickle.Global = "torch._utils._rebuild_tensor_v2"
	rebuildV3      pickle.Global = "torch._utils._rebuild_tensor_v3" // for dtypes that have no storage class
	untypedStorage pickle.Global = "torch.storage.UntypedStorage"
	orderedDict    pickle.Global = "collections.OrderedDict"
)

var storageClasses = map[stored.DType]string{
	stored.Bool: "BoolStorage", stored.Uint8: "ByteStorage", stored.Int8: "CharStorage", stored.Int16: "ShortStorage",
	stored.Int32: "IntStorage", stored.Int64: "LongStorage", stored.Float16: "HalfStorage",
	stored.BFloat16: "BFloat16Storage", stored.Float32: "FloatStorage", stored.Float64: "DoubleStorage",
	stored.Complex64: "ComplexFloatStorage", stored.Complex128: "ComplexDoubleStorage",
}

var storageDTypes = func() map[string]stored.DType {
	dtypes := stored.Invert(storageClasses)
	for _, class := range []string{"UntypedStorage", "QUInt8Storage", "QUInt4x2Storage", "QUInt2x4Storage"} {
		dtypes[class] = stored.Uint8
	}
	dtypes["QInt8Storage"], dtypes["QInt32Storage"] = stored.Int8, stored.Int32
	return dtypes
}()

// reference is how a pickle names a storage.
type reference struct {
	key            string
	dtype          stored.DType // empty if unknown
	length, offset int64        // in elements; only the oldest files have an offset
	packed         bool         // with several quantized numbers in each byte
}

// parseReference reads ("storage", class, key, device, length) with, in older files, None or (key, offset, length).
func parseReference(v pickle.Value) (ref reference, ok bool) {
	p, ok := v.(*pickle.Persistent)
	if !ok {
		return ref, false
	}
	id, _ := p.ID.(pickle.Tuple)
	if len(id) < 5 || id[0] != pickle.Value("storage") {
		return ref, false
	}
	class, _ := id[1].(pickle.Global)
	ref.dtype = storageDTypes[string(class[strings.LastIndexByte(string(class), '.')+1:])]
	ref.packed = class == "torch.QUInt4x2Storage" || class == "torch.QUInt2x4Storage"
	ref.key, _ = id[2].(string)
	ref.length, ok = id[4].(int64)
	if view, _ := id[len(id)-1].(pickle.Tuple); ok && len(view) == 3 {
		ref.offset, ok = view[1].(int64)
	}
	return ref, ok && ref.length >= 0 && ref.offset >= 0
}

// unwrap returns the call inside the wrappers for parameters, subclasses and devices.
func unwrap(call *pickle.Call) (pickle.Global, pickle.Tuple) {
	name, _ := call.Func.(pickle.Global)
	args := call.Args
	for range stored.MaxNesting {
		switch name {
		case "torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state",
			"torch._utils._rebuild_device_tensor_from_cpu_tensor", "torch.nn.parameter.Parameter":
			if len(args) > 0 {
				if inner, ok := args[0].(*pickle.Object); ok && inner.Call != nil {
					name, args = inner.Class(), inner.Call.Args
					continue
				}
			}
		case "torch._tensor._rebuild_from_type", "torch._tensor._rebuild_from_type_v2", "torch.tensor._rebuild_from_type":
			if len(args) > 2 {
				name, _ = args[0].(pickle.Global)
				args, _ = args[2].(pickle.Tuple)
				continue
			}
		}
		break
	}
	return name, args
}

// unreadable describes a sound tensor that is not a plain strided one. It stays inert, and the others load.
type unreadable string

func (u unreadable) Error() string { return string(u) }

// parseTensor reads the arguments (storage, offset, shape, strides, requires_grad, hooks[, dtype][, flags]).
func parseTensor(rebuild pickle.Global, args pickle.Tuple, find func(key string) *stored.Storage) (*stored.Tensor, error) {
	corrupt := errors.New("corrupt record: it needs a storage, an offset, a shape and strides")
	if len(args) < 4 || rebuild == rebuildV3 && len(args) < 7 {
		return nil, corrupt
	}
	ref, hasStorage := parseReference(args[0])
	offset, hasOffset := args[1].(int64)
	shape, hasShape := integers(args[2])
	strides, hasStrides := integers(args[3])
	if !hasStorage || !hasOffset || !hasShape || !hasStrides || offset < 0 {
		return nil, corrupt
	}
	dtype, flagsAt := ref.dtype, 6
	if rebuild == rebuildV3 {
		name, _ := args[6].(pickle.Global)
		dtype, flagsAt = stored.DType(strings.TrimPrefix(string(name), "torch.")), 7
	}
	if dtype.Size() == 0 || ref.dtype == "" {
		return nil, unreadable(strings.TrimSpace("tensor of unknown dtype " + string(dtype)))
	}
	t := &stored.Tensor{DType: dtype, Shape: shape, Strides: strides, Offset: ref.offset + offset, Storage: find(ref.key)}
	if len(args) > flagsAt && !setFlags(t, args[flagsAt]) {
		return nil, unreadable("tensor with unknown flags")
	}
	if t.Storage == nil {
		return nil, fmt.Errorf("its storage %q is missing or truncated", ref.key)
	}
	if held := t.Storage.Size / int64(ref.dtype.Size()); held != ref.length {
		problem := "too short"
		if held > ref.length {
			problem = "the wrong size"
		}
		return nil, fmt.Errorf("storage is %s: %q has %d elements, and should have %d", problem, ref.key, held, ref.length)
	}
	return t, nil
}

// setFlags notes the negation or conjugation that PyTorch has put off, and reports whether that is all that flags say.
func setFlags(t *stored.Tensor, flags pickle.Value) bool {
	dict, _ := flags.(*pickle.Object)
	for _, e := range entriesOf(dict) {
		isSet := e.Value == pickle.Value(true)
		switch name, _ := e.Key.(string); {
		case name == "neg" && !t.Negated && isSet && t.DType.HasSignBit():
			t.Negated = true
		case name == "conj" && !t.Conjugated && isSet && t.DType.IsComplex():
			t.Conjugated = true
		default:
			return false
		}
	}
	return true
}

// maxIntegers is far over the limit on dimensions, so that its error is the one that a user sees.
const maxIntegers = 16 * stored.MaxRank

// integers reads a tuple of them, or a torch.Size.
func integers(v pickle.Value) ([]int, bool) {
	if o, ok := v.(*pickle.Object); ok && o.Class() == "torch.Size" && len(o.Call.Args) == 1 {
		v = o.Call.Args[0]
	}
	tuple, ok := v.(pickle.Tuple)
	if !ok || len(tuple) > maxIntegers {
		return nil, false
	}
	numbers := make([]int, len(tuple))
	for i, item := range tuple {
		n, ok := item.(int64)
		if numbers[i] = int(n); !ok || int64(int(n)) != n {
			return nil, false
		}
	}
	return numbers, true
}
