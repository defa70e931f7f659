package main

import "fmt"

func init() {
	const doc = "computes a row of tiles."
	generate("gemm/tiles",
		routine{signature: "tiles(t *tileArgs)", doc: doc, flush: true, body: tiles},
		routine{signature: "tilesFloat64(t *tileArgs)", doc: doc, double: true, body: tiles},
		routine{
			signature: "copyPanels(dst *byte, panelStride int, " +
				"src *byte, srcStride, depth, panels int)",
			doc: "packs depth rows of whole panels. Strides are in bytes.", body: copyPanels,
		},
	)
}

// These mirror constants of package gemm.
const (
	tileRows  = 6
	dotRows   = 4
	addedRows = 8
	stripRows = 4
	cacheLine = 64
)

func panelVectors() int { return target.registers() / 8 }

// fits reports whether a tile's sums, a row of B and an element of A have a register each.
func fits(rows, vectors int) bool { return rows*vectors+vectors+1 <= target.registers() }

// tiles branches to the code for one shape of tile. Three vectors serve a B of just that
// width on any machine.
func tiles() {
	args, done := pointer("t"), newLabel("done")
	rows, vectors := loadInt(field(args, "tileArgs_rows")), loadInt(field(args, "tileArgs_vectors"))
	type shape struct {
		rows, vectors int
		label         string
	}
	var shapes []shape
	for v := max(panelVectors(), 3); v > 0; v-- {
		when(vectors, ge, imm(v), func() {
			for r := tileRows; r > 0; r-- {
				if fits(r, v) {
					shapes = append(shapes, shape{r, v, fmt.Sprintf("tile%dx%d", r, v)})
					target.jumpIf(rows, eq, imm(r), shapes[len(shapes)-1].label)
				}
			}
		})
	}
	target.jump(done)
	for _, s := range shapes {
		target.label(s.label)
		rowOfTiles(args, s.rows, s.vectors)
		target.jump(done)
	}
	target.label(done)
}

func rowOfTiles(args Int, rows, vectors int) {
	get := func(name string) Int { return loadInt(field(args, "tileArgs_"+name)) }
	b, column, ahead := get("b"), copyInt(imm(0)), loadCursor(args)
	eachRow := func(name string, body func(i int, row Int)) {
		row, stride := get(name), get(name+"Stride")
		row.add(column)
		for i := range rows {
			if i > 0 {
				row.add(stride)
			}
			body(i, row)
		}
	}

	nextPanel := newLabel("panel")
	target.label(nextPanel)
	eachRow("c", func(_ int, row Int) { prefetchBytes(at(row, 0), vectors*vectorBytes()) })
	sums := tileSums(args, b, ahead, rows, vectors)
	when(get("start"), gt, imm(0), func() {
		eachRow("start", func(i int, row Int) {
			for v, sum := range sums[i] {
				assign(sum, add(sum, load(at(row, v*vectorBytes()))))
			}
		})
	})
	eachRow("c", func(i int, row Int) {
		for v, sum := range sums[i] {
			store(at(row, v*vectorBytes()), sum)
		}
	})
	b.add(get("panelGap"))
	column.add(imm(vectors * vectorBytes()))
	target.jumpIf(column, lt, get("rowBytes"), nextPanel)
	ahead.save()
}

// tileSums multiplies the rows of A by one panel, and leaves b at the next.
func tileSums(args, b Int, ahead cursor, rows, vectors int) [][]Vec {
	sums, a := make([][]Vec, rows), make([]Int, rows)
	for i := range rows {
		sums[i], a[i] = variables(vectors, num(0)), loadInt(field(args, "tileArgs_a").plus(8*i))
	}
	advance := func(bytes Int) {
		for _, row := range a {
			row.add(bytes)
		}
	}
	steps := func(n int) {
		for k := range n {
			panelRow := make([]Vec, vectors)
			for v := range panelRow {
				panelRow[v] = load(at(b, (k*vectors+v)*vectorBytes()))
			}
			for i := range rows {
				target.accumulateScaled(sums[i], panelRow, at(a[i], k*laneBytes()))
			}
		}
		b.add(imm(n * vectors * vectorBytes()))
		advance(imm(n * laneBytes()))
	}
	const unroll = 4
	countDown(loadInt(field(args, "tileArgs_segments")), 1, func() {
		depth := loadInt(field(args, "tileArgs_depth"))
		countDown(depth, unroll, func() {
			ahead.step()
			steps(unroll)
		})
		countDown(depth, 1, func() { steps(1) })
		advance(loadInt(field(args, "tileArgs_gap")))
	})
	return sums
}

// A cursor walks through the rows of a block that is needed next, prefetching at a pace
// that memory can keep.
type cursor struct{ args, next, end Int }

func loadCursor(args Int) cursor {
	return cursor{
		args, loadInt(field(args, "tileArgs_fetchNext")), loadInt(field(args, "tileArgs_fetchEnd")),
	}
}

func (c cursor) save() {
	storeInt(field(c.args, "tileArgs_fetchNext"), c.next)
	storeInt(field(c.args, "tileArgs_fetchEnd"), c.end)
}

func (c cursor) step() {
	bytes := max(2, vectorBytes()/16) * cacheLine
	when(c.next, lt, c.end, func() {
		prefetchBytes(at(c.next, 0), bytes)
		c.next.add(loadInt(field(c.args, "tileArgs_fetchPace")))
		when(c.next, ge, c.end, func() {
			rows := loadInt(field(c.args, "tileArgs_fetchRows"))
			when(rows, gt, imm(0), func() {
				rows.sub(imm(1))
				storeInt(field(c.args, "tileArgs_fetchRows"), rows)
				c.end.add(loadInt(field(c.args, "tileArgs_fetchStride")))
				c.next.set(c.end)
				c.next.sub(loadInt(field(c.args, "tileArgs_fetchBytes")))
			})
		})
	})
}

func prefetchBytes(from Addr, bytes int) {
	for offset := 0; offset < bytes; offset += cacheLine {
		prefetch(from.plus(offset))
	}
}

func copyPanels() {
	dst, panelStride := pointer("dst"), intArg("panelStride")
	src, srcStride := pointer("src"), intArg("srcStride")
	rowBytes := panelVectors() * vectorBytes()
	countDown(intArg("depth"), 1, func() {
		to, from := copyInt(dst), copyInt(src)
		countDown(intArg("panels"), 1, func() {
			for offset := 0; offset < rowBytes; offset += vectorBytes() {
				store(at(to, offset), load(at(from, offset)))
			}
			to.add(panelStride)
			from.add(imm(rowBytes))
		})
		dst.add(imm(rowBytes))
		src.add(srcStride)
	})
}
