package main

func init() {
	onPairs := func(name, value string, f func(a, b Vec) Vec) routine {
		return routine{
			signature: name + "Pairs(dst, a, b []uint32)",
			doc:       "sets dst = " + value + " for words that hold two bfloat16s each.",
			body: map2(func(a, b Vec) Vec {
				return joinPair(f(fromBFloat16(a), fromBFloat16(b)), f(highOfPair(a), highOfPair(b)))
			}),
		}
	}
	withScalar := func(name, value string, f func(x, s Vec) Vec) routine {
		return routine{
			signature: name + "ScalarPairs(dst, x []uint32, s float32)",
			doc:       "sets dst = " + value + " for words that hold two bfloat16s each. s is not NaN.",
			body: map2(func(x, s Vec) Vec {
				return joinPair(f(fromBFloat16(x), s), f(highOfPair(x), s))
			}),
		}
	}
	generate("simd/words",
		routine{
			signature: "Bitwise(dst, a, b []uint32, differ, both uint32)",
			doc:       "sets dst = (a^b)&differ | a&b&both, which can be and, or and exclusive or.",
			body: elementwise(func(in ...Vec) Vec {
				return or(and(xor(in[0], in[1]), in[2]), and(and(in[0], in[1]), in[3]))
			}),
		},
		routine{
			signature: "MaskBits(dst, x []uint32, keep, flip uint32)", doc: "sets dst = x&keep ^ flip.",
			body: map3(func(x, keep, flip Vec) Vec { return xor(and(x, keep), flip) }),
		},
		routine{
			signature: "MergeBits(dst, a, b []uint32, fromB uint32)",
			doc:       "sets dst = a&^fromB | b&fromB.",
			body:      map3(func(a, b, fromB Vec) Vec { return xor(a, and(xor(a, b), fromB)) }),
		},
		onPairs("Add", "a + b", add), onPairs("Sub", "a - b", sub),
		onPairs("Mul", "a·b", mul), onPairs("Div", "a / b", div),
		withScalar("Add", "x + s", add), withScalar("Mul", "x·s", mul),
	)
}

func highOfPair(w Vec) Vec { return and(w, word(0xffff0000)) }

// joinPair rounds two results into one word. A NaN needs no care, since one that comes from
// bfloat16s has no bits in its low half.
func joinPair(low, high Vec) Vec {
	return or(shiftRight(roundedToHighHalf(low), 16), highOfPair(roundedToHighHalf(high)))
}

func roundedToHighHalf(x Vec) Vec {
	return addWords(addWords(x, word(0x7fff)), and(shiftRight(x, 16), word(1)))
}
