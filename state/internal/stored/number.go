package stored

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/strut/strut/internal/half"
)

// Widened returns d, or for a type that Strut lacks one that it has and that holds every value of d, if there is one.
func (d DType) Widened() DType {
	switch d {
	case Uint16:
		return Int32
	case Uint32:
		return Int64
	case Float8E4M3, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float8E8M0:
		return Float32
	}
	return d
}

// OpenWidened is Open with the elements converted to t.DType.Widened().
func (t *Tensor) OpenWidened() (io.Reader, error) {
	from, to := t.DType, t.DType.Widened()
	r, err := t.Open()
	if err != nil || from == to {
		return r, err
	}
	return mapElements(r, from.Size(), to.Size(), func(dst, src []byte) {
		switch v := real(from.Number(src)); to {
		case Int32:
			le.PutUint32(dst, uint32(int32(v)))
		case Int64:
			le.PutUint64(dst, uint64(v))
		case Float32:
			le.PutUint32(dst, math.Float32bits(float32(v)))
		default:
			panic("strut: cannot widen to " + string(to))
		}
	}), nil
}

var le = binary.LittleEndian

// Number decodes the little-endian element at the start of b. Only 64-bit integers can be rounded.
func (d DType) Number(b []byte) complex128 {
	switch d {
	case Complex64:
		return complex(Float32.real(b), Float32.real(b[4:]))
	case Complex128:
		return complex(Float64.real(b), Float64.real(b[8:]))
	}
	return complex(d.real(b), 0)
}

func (d DType) real(b []byte) float64 {
	switch d {
	case Int8:
		return float64(int8(b[0]))
	case Int16:
		return float64(int16(le.Uint16(b)))
	case Int32:
		return float64(int32(le.Uint32(b)))
	case Int64:
		return float64(int64(le.Uint64(b)))
	case Uint16:
		return float64(le.Uint16(b))
	case Uint32:
		return float64(le.Uint32(b))
	case Uint64:
		return float64(le.Uint64(b))
	case Float64:
		return math.Float64frombits(le.Uint64(b))
	case Float32:
		return float64(math.Float32frombits(le.Uint32(b)))
	case BFloat16:
		return float64(half.BFloat16(le.Uint16(b)).Float32())
	case Float16:
		return float64(half.Float16(le.Uint16(b)).Float32())
	case Float8E5M2:
		return float64((half.Float16(b[0]) << 8).Float32())
	case Float8E4M3:
		return finiteFloat8(b[0], b[0]&0x80|0x7f, 3, 7)
	case Float8E4M3FNUZ:
		return finiteFloat8(b[0], 0x80, 3, 8)
	case Float8E5M2FNUZ:
		return finiteFloat8(b[0], 0x80, 2, 16)
	case Float8E8M0:
		if b[0] == 0xff {
			return math.NaN()
		}
		return math.Ldexp(1, int(b[0])-127)
	case Uint8, Bool:
		return float64(b[0])
	}
	panic("strut: cannot decode " + string(d))
}

func finiteFloat8(bits, nan byte, fractionBits, bias int) float64 {
	if bits == nan {
		return math.NaN()
	}
	exponent, fraction := int(bits&0x7f)>>fractionBits, int(bits)&(1<<fractionBits-1)
	if exponent > 0 {
		fraction |= 1 << fractionBits
	}
	return (1 - 2*float64(bits>>7)) * math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
}
