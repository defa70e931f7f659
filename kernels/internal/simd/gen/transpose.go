package main

func init() {
	generate("simd/transpose", routine{
		signature: "transposeStrip(dst *float32, dstStride int, src *float32, srcStride, cols int)",
		doc:       "transposes Lanes() rows of cols elements, a multiple of four.",
		body:      transposeStrip,
	}, routine{
		signature: "transposePairs(dst *float32, dstStride int, src *float32, srcStride, cols int)",
		doc: "is transposeStrip for elements of two words, of which cols is an even number.\n" +
			"Its strides count words.",
		body: transposePairs,
	})
}

// transposeStrip lets loads do the moves between groups of four lanes, which are the slow shuffles.
func transposeStrip() {
	dst, dstStride := pointer("dst"), strideArg("dstStride")
	srcStride, cols := strideArg("srcStride"), intArg("cols")
	twice := srcStride.plus(srcStride)
	rowOffsets := [4]Int{{}, srcStride, twice, twice.plus(srcStride)}
	quads := []Int{pointer("src")} // rows 0, 4, 8, …
	for len(quads) < lanes()/4 {
		next := quads[len(quads)-1].plus(twice)
		next.add(twice)
		quads = append(quads, next)
	}
	countDown(cols, 4, func() {
		var rows [4]Vec
		for i := range rows {
			var from []Addr
			for _, quad := range quads {
				from = append(from, at(quad, 0).indexed(rowOffsets[i]))
			}
			rows[i] = target.loadQuads(from)
		}
		for _, column := range transposeQuads(rows) {
			store(at(dst, 0), column)
			dst.add(dstStride)
		}
		for _, quad := range quads {
			quad.add(imm(16))
		}
	})
}

func transposePairs() {
	dst, dstStride := pointer("dst"), strideArg("dstStride")
	srcStride, cols := strideArg("srcStride"), intArg("cols")
	evenRows := []Int{pointer("src")}
	for len(evenRows) < lanes()/2 {
		next := evenRows[len(evenRows)-1].plus(srcStride)
		next.add(srcStride)
		evenRows = append(evenRows, next)
	}
	countDown(cols, 2, func() {
		for half, rows := range [][]Int{evenRows[:lanes()/4], evenRows[lanes()/4:]} {
			var even, odd []Addr
			for _, row := range rows {
				even, odd = append(even, at(row, 0)), append(odd, at(row, 0).indexed(srcStride))
			}
			a, b, to := target.loadQuads(even), target.loadQuads(odd), at(dst, half*vectorBytes())
			store(to, target.binary(opZipPairsLow, a, b))
			store(to.indexed(dstStride), target.binary(opZipPairsHigh, a, b))
		}
		dst.add(dstStride)
		dst.add(dstStride)
		for _, row := range evenRows {
			row.add(imm(16))
		}
	})
}
