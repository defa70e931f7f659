package pytorch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/state/internal/pickle"
	"github.com/strut/strut/state/internal/stored"
)

// unspelled stands for a key whose text only Python could give, such as a member of an enum.
const unspelled = "?"

// maxScalarBytes keeps the spelling of a key cheap, however often a pickle names it.
const maxScalarBytes = 512

// step spells a dict key as Python's str does, for the types that keys have in practice.
func step(key pickle.Value) string {
	tuple, ok := key.(pickle.Tuple)
	if !ok {
		return scalarStep(key)
	}
	parts := make([]string, min(len(tuple), stored.MaxRank))
	for i := range parts {
		parts[i] = scalarStep(tuple[i])
		if _, quoted := tuple[i].(string); quoted {
			parts[i] = "'" + parts[i] + "'"
		}
	}
	if len(parts) == 1 {
		parts[0] += ","
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// isSpelled reports whether step tells all of key.
func isSpelled(key pickle.Value) bool {
	parts, ok := key.(pickle.Tuple)
	if !ok {
		parts = pickle.Tuple{key}
	}
	return len(parts) <= stored.MaxRank && !slices.ContainsFunc(parts, func(part pickle.Value) bool {
		_, isText := part.(string)
		return !isText && scalarStep(part) == unspelled
	})
}

func scalarStep(key pickle.Value) string {
	switch key := key.(type) {
	case string:
		return key
	case int64:
		return strconv.FormatInt(key, 10)
	case float64:
		return floatStep(key)
	case bool:
		if key {
			return "True"
		}
		return "False"
	case nil:
		return "None"
	case *pickle.Object:
		return cmp.Or(numpyStep(key), unspelled)
	}
	return unspelled
}

func floatStep(key float64) string {
	if size := math.Abs(key); size != 0 && !(1e-4 <= size && size < 1e16) {
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(key, 'e', -1, 64), "+")) // also inf and nan
	}
	text := strconv.FormatFloat(key, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// numpyStep spells a NumPy integer or string, such as a label from np.unique, and returns "" for anything else.
func numpyStep(o *pickle.Object) string {
	if !strings.HasSuffix(string(o.Class()), ".multiarray.scalar") || len(o.Call.Args) != 2 {
		return ""
	}
	code, data := textArgument(o.Call.Args[0]), bytesOf(o.Call.Args[1])
	if len(data) == 0 {
		return ""
	}
	var word [8]byte
	width := copy(word[:], data)
	switch unused := 64 - 8*width; code {
	case fmt.Sprint("u", width):
		return strconv.FormatUint(binary.LittleEndian.Uint64(word[:]), 10)
	case fmt.Sprint("i", width):
		return strconv.FormatInt(int64(binary.LittleEndian.Uint64(word[:]))<<unused>>unused, 10)
	case fmt.Sprint("U", len(data)/4):
		text := make([]rune, len(data)/4)
		for i := range text {
			text[i] = rune(binary.LittleEndian.Uint32(data[4*i:]))
		}
		return string(text)
	}
	return ""
}

// bytesOf reads a short bytes object. Protocol 2 has none, and writes a call that encodes a string as Latin-1.
func bytesOf(v pickle.Value) (data []byte) {
	text, isBytes := v.(string)
	if text = cmp.Or(text, textArgument(v)); len(text) > maxScalarBytes {
		return nil
	}
	if isBytes {
		return []byte(text)
	}
	for _, r := range text {
		data = append(data, byte(r))
	}
	return data
}

// textArgument returns the string that a call was to be given first.
func textArgument(v pickle.Value) (text string) {
	if o, ok := v.(*pickle.Object); ok && o.Call != nil && len(o.Call.Args) > 0 {
		text, _ = o.Call.Args[0].(string)
	}
	return text
}
