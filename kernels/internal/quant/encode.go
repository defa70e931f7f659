package quant

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
)

// EncodeRow rounds values to a writable encoding. The arithmetic is ggml's, step for step, so each
// product is converted to keep the compiler from fusing it with a sum.
func EncodeRow(dst []byte, values []float32, encoding prim.Encoding) error {
	size, encode := encoding.Block(), encodeQ8_0
	switch encoding {
	case prim.Q8_0:
	case prim.Q4_0:
		encode = encodeQ4_0
	case prim.Int8Rows:
		size, encode = len(values), encodeInt8Row
	case prim.F16:
		size, encode = len(values), encodeF16
	case prim.BF16:
		size, encode = len(values), encodeBF16
	default:
		panic(prim.NoKernel("cpu", encoding))
	}
	for ; len(values) > 0; dst, values = dst[encoding.RowBytes(size):], values[size:] {
		peak := extreme(values[:size])
		if !isFinite(peak) {
			return fmt.Errorf("cannot quantize a tensor that holds %v", peak)
		}
		if stored := encode(dst, values[:size], peak); !isFinite(stored) {
			return fmt.Errorf("the value %v is too large for %v", peak, encoding)
		}
	}
	return nil
}

func isFinite(x float32) bool { return x-x == 0 }

func magnitudeBits(x float32) uint32 { return math.Float32bits(x) &^ (1 << 31) }

func abs(x float32) float32 { return math.Float32frombits(magnitudeBits(x)) }

// extreme returns the first value of the largest magnitude. NaN is larger than any.
func extreme(values []float32) (peak float32) {
	var largest uint32
	for _, x := range values {
		if size := magnitudeBits(x); size > largest {
			largest, peak = size, x
		}
	}
	return peak
}

// reciprocal is 0 for a scale too small to have one.
func reciprocal(scale float32) float32 {
	if r := 1 / scale; isFinite(r) {
		return r
	}
	return 0
}

// nearest rounds halves away from zero.
func nearest(x float32) int { return int(float64(x) + math.Copysign(0.5, float64(x))) }

func putFloat16(dst []byte, x float32) (stored float32) {
	binary.LittleEndian.PutUint16(dst, uint16(half.NewFloat16(x)))
	return float16(dst)
}

func encodeQ8_0(block []byte, values []float32, peak float32) (storedScale float32) {
	scale := abs(peak) / 127
	factor := reciprocal(scale)
	for i, x := range values {
		block[2+i] = byte(nearest(x * factor))
	}
	return putFloat16(block, scale)
}

func encodeQ4_0(block []byte, values []float32, peak float32) (storedScale float32) {
	scale := peak / -8
	factor := reciprocal(scale)
	nibble := func(x float32) byte { return byte(min(int(float32(x*factor)+8.5), 15)) }
	for i := range 16 {
		block[2+i] = nibble(values[i]) | nibble(values[16+i])<<4
	}
	return putFloat16(block, scale)
}

func encodeInt8Row(row []byte, values []float32, peak float32) (storedScale float32) {
	scale := abs(peak) / 127
	factor := reciprocal(scale)
	for i, x := range values {
		row[rowHeader+i] = byte(nearest(x*factor) + rowZero)
	}
	binary.LittleEndian.PutUint32(row, math.Float32bits(scale))
	return scale
}

func encodeF16(row []byte, values []float32, peak float32) (storedPeak float32) {
	for i, x := range values {
		binary.LittleEndian.PutUint16(row[2*i:], uint16(half.NewFloat16(x)))
	}
	return half.NewFloat16(peak).Float32()
}

func encodeBF16(row []byte, values []float32, peak float32) (storedPeak float32) {
	for i, x := range values {
		binary.LittleEndian.PutUint16(row[2*i:], uint16(half.NewBFloat16(x)))
	}
	return half.NewBFloat16(peak).Float32()
}
