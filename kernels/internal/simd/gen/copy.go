package main

func init() {
	generate("simd/copy", routine{
		signature: "copyRows(dst, src *uint8, dstStride, srcStride, rows, width int)",
		doc:       "copies rows of at least one vector. The strides and the width count bytes.",
		body:      copyRows,
	})
}

// copyRows ends each row with a vector that overlaps the one before.
func copyRows() {
	dst, src, rows := pointer("dst"), pointer("src"), intArg("rows")
	dstStride, srcStride, last := intArg("dstStride"), intArg("srcStride"), intArg("width")
	last.sub(imm(vectorBytes()))
	countDown(rows, 1, func() {
		left, index := copyInt(last), copyInt(imm(0))
		next := dst.plus(dstStride)
		move := func(vectors int) {
			for line := 0; line < vectors*vectorBytes(); line += 64 {
				prefetch(at(next, line).indexed(index)) // the processor cannot foresee a gap
			}
			for i := range vectors {
				offset := i * vectorBytes()
				store(at(dst, offset).indexed(index), load(at(src, offset).indexed(index)))
			}
			index.add(imm(vectors * vectorBytes()))
		}
		countDown(left, 4*vectorBytes(), func() { move(4) })
		while(left, gt, imm(0), func() {
			move(1)
			left.sub(imm(vectorBytes()))
		})
		store(at(dst, 0).indexed(last), load(at(src, 0).indexed(last)))
		dst.add(dstStride)
		src.add(srcStride)
	})
}
