package main

// Winograd's F(4×4, 3×3) evaluates polynomials at 0, ±near, ±far and ∞. Package vision has the same
// points, and the matrices that these routines apply.
const near, far = 0.625, 1.5

func init() {
	unscaled := [3]float32{1, 1, 1}
	lagrange := [3]float32{
		1 / (near * near * far * far), 1 / (2 * near * near * (near*near - far*far)),
		1 / (2 * far * far * (far*far - near*near)),
	}
	tile := func(name, doc string, from, to int, line func(in []Vec, out func(i int, v Vec))) routine {
		return routine{
			signature: name + "(dst *float32, dstRow, dstColumn int, src *float32, srcRow, srcColumn, n int, spare *spareTile)",
			doc:       doc, flush: from != 3 && to != 3, body: func() {
				transformTile(from, to, line)
			},
		}
	}
	generate("vision/transform",
		tile("transformInput", "computes BᵀdB for 6×6 pixels d of n channels.", 6, 6, winogradInput),
		tile("transformWeight", "computes GgGᵀ for n filters g.", 3, 6, evaluateAtPoints(lagrange)),
		tile("transformOutput", "computes the 4×4 pixels AᵀmA of n channels.",
			6, 4, gatherPowers(4, unscaled)),
		tile("transformOutputGrad", "is the transpose of transformOutput.",
			4, 6, evaluateAtPoints(unscaled)),
		tile("transformWeightGrad", "is the transpose of transformWeight.",
			6, 3, gatherPowers(3, lagrange)),
		routine{
			signature: "multiplyPanel(dst, a *float32, aRow, aStep int, b *float32, rows, depth, keep int)",
			doc: "sets dst [rows, panel] to a [rows, depth] times b [depth, panel], plus dst itself if keep is 1.\n" +
				"It reads a where it lies, since each of Winograd's many small products would not repay packing.",
			flush: true, body: multiplyPanel,
		},
	)
}

// transformTile applies a linear map to each column of a square of vectors, and then to each row.
func transformTile(from, to int, line func(in []Vec, out func(i int, v Vec))) {
	dstRow, dstColumn, srcRow, srcColumn := strideArg("dstRow"), strideArg("dstColumn"), strideArg("srcRow"), strideArg("srcColumn")
	spare := pointer("spare")
	cell := func(row, column int) Addr { return at(spare, (row*from+column)*vectorBytes()) }
	sweep(intArg("n"), 1, func(s Step) {
		top := pointer("src")
		for column := range from {
			in, p := make([]Vec, from), copyInt(top)
			for row := range in {
				in[row] = s.load(p)
				p.add(srcRow)
			}
			line(in, func(row int, v Vec) { store(cell(row, column), v) })
			top.add(srcColumn)
		}
		left := pointer("dst")
		for row := range to {
			in, p := make([]Vec, from), copyInt(left)
			for column := range in {
				in[column] = load(cell(row, column))
			}
			line(in, func(_ int, v Vec) {
				s.store(p, v)
				p.add(dstColumn)
			})
			left.add(dstRow)
		}
	})
}

func winogradInput(d []Vec, out func(int, Vec)) {
	end := func(d []Vec) Vec {
		return fma(d[0], num(near*near*far*far), fma(d[2], num(-near*near-far*far), d[4]))
	}
	out(0, end(d))
	for i, p := range [][2]float32{{near, far}, {far, near}} {
		even, odd := fma(d[2], num(-p[1]*p[1]), d[4]), fma(d[1], num(-p[1]*p[1]), d[3])
		out(1+2*i, fma(odd, num(p[0]), even))
		out(2+2*i, fma(odd, num(-p[0]), even))
	}
	out(5, end(d[1:]))
}

func scaled(v Vec, factor float32) Vec {
	if factor == 1 {
		return v
	}
	return mul(v, num(factor))
}

// evaluateAtPoints evaluates a polynomial of three or four terms, times a scale for 0, for
// ±near and for ±far.
func evaluateAtPoints(scale [3]float32) func([]Vec, func(int, Vec)) {
	return func(c []Vec, out func(int, Vec)) {
		out(0, scaled(c[0], scale[0]))
		for i, p := range []float32{near, far} {
			even, odd := scaled(fma(c[2], num(p*p), c[0]), scale[1+i]), c[1]
			if len(c) == 4 {
				odd = fma(c[3], num(p*p), odd)
			}
			out(1+2*i, fma(odd, num(p*scale[1+i]), even))
			out(2+2*i, fma(odd, num(-p*scale[1+i]), even))
		}
		out(5, c[len(c)-1])
	}
}

// gatherPowers is the transpose of evaluateAtPoints.
func gatherPowers(terms int, scale [3]float32) func([]Vec, func(int, Vec)) {
	return func(m []Vec, out func(int, Vec)) {
		pairs := [2][2]Vec{{add(m[1], m[2]), add(m[3], m[4])}, {sub(m[1], m[2]), sub(m[3], m[4])}}
		nearPower, farPower := scale[1], scale[2]
		for i := range terms {
			var sum Vec
			switch pair := pairs[i%2]; i {
			case 0:
				sum = fma(pair[0], num(nearPower), scaled(m[0], scale[0]))
			case terms - 1:
				sum = fma(pair[0], num(nearPower), m[5])
			default:
				sum = scaled(pair[0], nearPower)
			}
			out(i, fma(pairs[i%2][1], num(farPower), sum))
			nearPower, farPower = nearPower*near, farPower*far
		}
	}
}

func multiplyPanel() {
	const tallest = 6
	vectors := max(2, 16/lanes())
	dst, a, aRow, aStep, rows := pointer("dst"), pointer("a"), strideArg("aRow"), strideArg("aStep"), intArg("rows")
	rowOffsets := [3]Int{{}, aRow, aRow.plus(aRow)}
	for height := tallest; height > 0; height-- {
		countDown(rows, height, func() {
			sums := variables(height*vectors, num(0))
			b, depth := pointer("b"), intArg("depth")
			var thirds []Int // rows 0 and 3
			for row := range height {
				if row%3 == 0 {
					thirds = append(thirds, copyInt(a))
				}
				a.add(aRow)
			}
			for _, unroll := range []int{2, 1} {
				countDown(depth, unroll, func() {
					for step := range unroll {
						line := make([]Vec, vectors)
						for i := range line {
							line[i] = load(at(b, (step*vectors+i)*vectorBytes()))
						}
						for row := range height {
							target.accumulateScaled(sums[row*vectors:][:vectors],
								line, at(thirds[row/3], 0).indexed(rowOffsets[row%3]))
						}
						for _, p := range thirds {
							p.add(aStep)
						}
					}
					b.add(imm(unroll * vectors * vectorBytes()))
				})
			}
			when(intArg("keep"), gt, imm(0), func() {
				for i, sum := range sums {
					assign(sum, add(sum, load(at(dst, i*vectorBytes()))))
				}
			})
			for i, sum := range sums {
				store(at(dst, i*vectorBytes()), sum)
			}
			dst.add(imm(len(sums) * vectorBytes()))
		})
	}
}
