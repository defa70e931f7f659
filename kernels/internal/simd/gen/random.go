package main

func init() {
	generate("simd/random",
		routine{signature: "philox(dst []uint32, s *philoxState)",
			doc: "fills dst, a whole number of batches, from blocks whose numbers share their high word.", body: philox},
		routine{signature: "toUniform(dst []float32, words []uint32)", doc: "sets dst = (word >> 8)·2⁻²⁴.",
			body: map1(func(w Vec) Vec {
				return mul(wordsToFloats(shiftRight(w, 8)), num(0x1p-24))
			})},
		routine{signature: "Below(dst, x []float32, limit, value float32)", doc: "sets dst to value where x < limit, and to 0 elsewhere.",
			body: map3(func(x, limit, value Vec) Vec {
				return choose(is(x, lt, limit), value, num(0))
			})},
	)
}

// philox gives each lane a block. Two vectors of blocks go through the rounds together, to hide the
// multiplier's latency.
func philox() {
	dst, left, state := pointer("dst"), length("dst"), pointer("s")
	low := variable(load(field(state, "philoxState_low")))
	countDown(left, 8*lanes(), func() {
		var blocks [2][4]Vec
		for i := range blocks {
			blocks[i] = [4]Vec{
				variable(low), broadcast(field(state, "philoxState_high")),
				variable(word(0)), word(0),
			}
			assign(low, addWords(low, word(uint64(lanes()))))
		}
		for round := range 10 {
			keys := field(state, "philoxState_keys").plus(8 * round)
			for i, c := range blocks {
				high0, low0 := mulWide(c[0], 0xd2511f53)
				high2, low2 := mulWide(c[2], 0xcd9e8d57)
				blocks[i] = [4]Vec{
					xor(high2, xor(c[1], broadcast(keys))), low2,
					xor(high0, xor(c[3], broadcast(keys.plus(4)))), low0,
				}
			}
		}
		for _, c := range blocks {
			for i, v := range transposeQuads(c) {
				store(at(dst, i*vectorBytes()), v)
			}
			dst.add(imm(4 * vectorBytes()))
		}
	})
}

func mulWide(a Vec, factor uint64) (high, low Vec) {
	return target.binary(opMulWordsHigh, a, word(factor)), target.binary(opMulWordsLow, a, word(factor))
}
