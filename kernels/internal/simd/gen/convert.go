package main

import "math"

func init() {
	converter := func(signature, doc string, f func(x Vec) Vec, to, from storage) routine {
		return mixed(signature, doc, func(in ...Vec) Vec { return f(in[0]) }, to, from)
	}
	inDouble := func(r routine) routine {
		r.double = true
		return r
	}
	generate("simd/convert",
		converter("FromBFloat16(dst []float32, src []uint16)", "widens the bits of bfloat16s.",
			fromBFloat16, asLanes, asShorts),
		converter("ToBFloat16(dst []uint16, src []float32)", "rounds to nearest, ties to even.",
			toBFloat16, asShorts, asLanes),
		mixed("AddBFloat16(dst, a []float32, b []uint16)",
			"sets dst = a + b, for the bits of bfloat16s b.",
			func(in ...Vec) Vec { return add(in[0], fromBFloat16(in[1])) },
			asLanes, asLanes, asShorts),
		inDouble(mixed("MulFloat32(dst, a []float64, b []float32)", "sets dst = a·b.",
			func(in ...Vec) Vec { return mul(in[0], in[1]) }, asLanes, asLanes, asFloat32)),
		converter("FromFloat16(dst []float32, src []uint16)", "widens the bits of float16s.",
			same, asLanes, asFloat16),
		converter("ToFloat16(dst []uint16, src []float32)", "rounds to nearest, ties to even.",
			same, asFloat16, asLanes),
		inDouble(converter("ToFloat64(dst []float64, src []float32)", "widens.",
			same, asLanes, asFloat32)),
		inDouble(converter("FromFloat64(dst []float32, src []float64)", "rounds to nearest.",
			same, asFloat32, asLanes)),
		inDouble(converter("RoundToOdd(dst []float32, src []float64)",
			"narrows so that rounding dst to 16 bits is the same as rounding src.",
			roundToOdd, asFloat32, asLanes)),
		converter("FromUint8(dst []T, src []uint8)", "converts bytes.",
			smallWordsToFloats, asLanes, asBytes),
		converter("FromInt32(dst []float32, src []int32)", "rounds to nearest.",
			wordsToFloats, asLanes, asLanes),
		inDouble(converter("smallLongsToFloat64(dst []float64, src []int64)",
			"converts integers below 2⁵¹ in size.", smallLongsToDoubles, asLanes, asLanes)),
		inDouble(converter("smallLongsToFloat32(dst []float32, src []int64)",
			"rounds integers below 2⁵¹ in size.", smallLongsToDoubles, asFloat32, asLanes)),
		inDouble(converter("SmallToInt64(dst []int64, src []float64)",
			"cuts numbers below 2⁵¹ in size toward zero.", smallDoublesToLongs, asLanes, asLanes)),
		converter("ToInt32(dst []int32, src []float32)",
			"cuts toward zero. NaN and what does not fit give the least int32.",
			toInt32, asLanes, asLanes),
	)
}

func same(x Vec) Vec { return x }

// fromBFloat16 and toBFloat16 work on the low halves of 32-bit words, as asShorts moves them.
func fromBFloat16(x Vec) Vec { return shiftLeft(x, 16) }

func toBFloat16(x Vec) Vec {
	const quiet = 1 << 22
	rounded := roundedToHighHalf(x)
	return shiftRight(choose(is(x, eq, x), rounded, or(x, word(quiet))), 16)
}

// roundToOdd keeps 14 bits of the fraction, and sets the last if it drops any. That is two more
// than a float16 has, and few enough for a float32 to hold beside the least bfloat16.
func roundToOdd(x Vec) Vec {
	const dropped = 1<<(52-14) - 1
	sticky := addWords(and(x, word(dropped)), word(dropped))
	return and(or(x, sticky), word(math.MaxUint64-dropped))
}

// smallWordsToFloats converts words that fit in a float's fraction.
func smallWordsToFloats(w Vec) Vec {
	large := num(math.Ldexp(1, fractionBits()))
	return sub(or(w, large), large)
}

// smallLongsToDoubles adds a word to the fraction of a float whose last place is one.
func smallLongsToDoubles(w Vec) Vec {
	large := num(0x1.8p52)
	return sub(addWords(w, large), large)
}

func smallDoublesToLongs(x Vec) Vec {
	large := num(0x1.8p52)
	return subWords(add(trunc(x), large), large)
}

func toInt32(x Vec) Vec {
	return choose(is(abs(x), lt, num(1<<31)), floatsToWords(x), word(signBit()))
}
