package main

func init() {
	generate("simd/shuffle",
		routine{
			signature: "reverseVectors(dst, x []T)",
			doc:       "sets dst to x backwards. Both have the same whole number of vectors.",
			body:      reverseVectors,
		},
		routine{
			signature: "evenWords(dst, x []uint32)",
			doc:       "fills dst, a whole number of vectors, with every other word of x.",
			body: keepEven(func(a, b Vec) Vec {
				zip := target.binary
				return zip(opZipLow, zip(opZipLow, a, b), zip(opZipHigh, a, b))
			}),
		},
		routine{
			signature: "evenPairs(dst, x []uint32)",
			doc:       "fills dst, a whole number of vectors, with every other pair of words of x.",
			body:      keepEven(func(a, b Vec) Vec { return target.binary(opZipPairsLow, a, b) }),
		},
		routine{
			signature: "evenShorts(dst, x []uint16)",
			doc:       "fills dst, a multiple of Lanes() long, with every other element of x.",
			body: mixed("", "", func(in ...Vec) Vec { return and(in[0], word(0xffff)) },
				asShorts, asLanes).body,
		},
	)
}

func reverseVectors() {
	dst, left := pointer("dst"), length("dst")
	end := pointer("x").plus(inBytes(length("dst")))
	next := copyInt(end)
	countDown(left, lanes(), func() {
		prefetch(at(next, 0)) // the processor cannot foresee that the row after x comes next
		next.add(imm(vectorBytes()))
		end.sub(imm(vectorBytes()))
		v := load(at(end, 0))
		for distance := 1; distance < lanes(); distance *= 2 {
			v = target.swapLanes(v, distance)
		}
		store(at(dst, 0), v)
		dst.add(imm(vectorBytes()))
	})
}

// keepEven gives pick the first and the second four of every eight words.
func keepEven(pick func(a, b Vec) Vec) func() {
	return func() {
		const quadBytes = 16
		dst, x, left := pointer("dst"), pointer("x"), length("dst")
		quadsFrom := func(first int) Vec {
			var from []Addr
			for quad := first; quad < lanes()/2; quad += 2 {
				from = append(from, at(x, quad*quadBytes))
			}
			return target.loadQuads(from)
		}
		countDown(left, lanes(), func() {
			store(at(dst, 0), pick(quadsFrom(0), quadsFrom(1)))
			dst.add(imm(vectorBytes()))
			x.add(imm(2 * vectorBytes()))
		})
	}
}
