package main

import "math"

func init() {
	generate("simd/rows",
		foldRows("sum", "Sum", 0, add, same),
		foldRows("sumNumber", "sum of those that are not NaN", 0, add, zeroForNaN),
		foldRows("max", "Max", math.Inf(-1), maximum, same),
		foldRows("min", "Min", math.Inf(1), minimum, same),
		routine{
			signature: "sumPairs(dst, x []T, n int)",
			doc:       "sets dst[0] to the sum of the even elements of x[:n], and dst[1] to that of the odd.",
			body:      sumPairs,
		},
		routine{
			signature: "addSevenNumbers(totals, x []T, stride int)",
			doc:       "is addSeven that takes NaN for zero.",
			body:      func() { addSeven(zeroForNaN) },
		},
		mixed("AddBFloat16Numbers(dst, a []float32, b []uint16)",
			"is AddBFloat16 that takes a NaN in b for zero.",
			func(in ...Vec) Vec { return add(in[0], zeroForNaN(fromBFloat16(in[1]))) },
			asLanes, asLanes, asShorts),
		routine{
			signature: "sumListed(dst []float32, table *uint16, starts *int, count int)",
			doc:       "is SumListed for whole vectors.",
			body:      sumListed,
		},
		routine{
			signature: "repeatEach(x, dst []T, times int)",
			doc:       "is RepeatEach, but writes whole vectors, and so up to one beyond the end.",
			body:      repeatEach,
		},
		routine{
			signature: "addSeven(totals, x []T, stride int)",
			doc:       "adds seven rows of x to totals, one after another.",
			body:      func() { addSeven(same) },
		},
		routine{
			signature: "sumEights(dst, x []T, width int)",
			doc:       "sets each row of dst to the sum of the next eight rows of x.",
			body:      sumEights,
		},
		routine{
			signature: "widenedProduct(x []float32, last *float64) float64", double: true,
			doc:  "is the Product of x, a whole number of vectors, and of one more vector at last.",
			body: widenedProduct,
		},
	)
}

func widenedProduct() {
	x, left, totals := pointer("x"), length("x"), variables(4, num(1))
	for _, inUse := range [][]Vec{totals, totals[:1]} {
		countDown(left, len(inUse)*lanes(), func() {
			for i, total := range inUse {
				assign(total, mul(total, loadAs(asFloat32, at(x, i*lanes()*asFloat32.size()))))
			}
			x.add(imm(len(inUse) * lanes() * asFloat32.size()))
		})
	}
	assign(totals[0], mul(totals[0], load(at(pointer("last"), 0))))
	result(acrossLanes(fold(totals, mul), mul))
}

func zeroForNaN(x Vec) Vec { return choose(is(x, eq, x), x, num(0)) }

func sumPairs() {
	dst, x, totals := pointer("dst"), pointer("x"), variables(4, num(0))
	sweep(intArg("n"), len(totals), func(s Step) {
		assign(totals[s.slot], add(totals[s.slot], s.load(x)))
	})
	total := fold(totals, add)
	for distance := lanes() / 2; distance > 1; distance /= 2 {
		total = add(total, target.swapLanes(total, distance))
	}
	storeFirst(at(dst, 0), total)
	storeFirst(at(dst, laneBytes()), target.swapLanes(total, 1))
}

func sumListed() {
	dst, table, left := pointer("dst"), pointer("table"), length("dst")
	for _, vectors := range []int{8, 1} {
		countDown(left, vectors*lanes(), func() {
			totals, starts := variables(vectors, num(0)), pointer("starts")
			countDown(intArg("count"), 1, func() {
				row := loadInt(at(starts, 0))
				row.add(row) // in bytes
				row.add(table)
				for i, total := range totals {
					assign(total, add(total, fromBFloat16(loadAs(asShorts, at(row, 2*i*lanes())))))
				}
				starts.add(imm(8))
			})
			for i, total := range totals {
				store(at(dst, i*vectorBytes()), total)
			}
			dst.add(imm(vectors * vectorBytes()))
			table.add(imm(2 * vectors * lanes()))
		})
	}
}

func repeatEach() {
	dst, x, stride := pointer("dst"), pointer("x"), strideArg("times")
	countDown(length("x"), 1, func() {
		v, to := broadcast(at(x, 0)), copyInt(dst)
		dst.add(stride)
		while(to, lt, dst, func() {
			store(at(to, 0), v)
			to.add(imm(vectorBytes()))
		})
		x.add(imm(laneBytes()))
	})
}

func foldRows(
	prefix, like string, initial float64, combine func(a, b Vec) Vec, term func(x Vec) Vec,
) routine {
	return routine{
		signature: prefix + "Rows(dst, x []T, width int)",
		doc:       "sets each element of dst to the " + like + " of the next width elements of x.",
		body:      func() { foldEachRow(num(initial), combine, term) },
	}
}

func foldEachRow(initial Vec, combine func(a, b Vec) Vec, term func(x Vec) Vec) {
	dst, x, rows := pointer("dst"), pointer("x"), length("dst")
	width, stride := intArg("width"), strideArg("width")
	countDown(rows, 1, func() {
		totals := variables(4, initial)
		sweep(width, len(totals), func(s Step) {
			assign(totals[s.slot], combine(totals[s.slot], s.padded(term(s.load(x)), initial)))
		})
		storeFirst(at(dst, 0), acrossLanes(fold(totals, combine), combine))
		dst.add(imm(laneBytes()))
		x.add(stride)
	})
}

func addSeven(term func(x Vec) Vec) {
	totals, x, stride := pointer("totals"), pointer("x"), strideArg("stride")
	sweep(length("totals"), 2, func(s Step) {
		total, row := s.load(totals), copyInt(x)
		for range 7 {
			total = add(total, term(s.load(row)))
			row.add(stride)
		}
		s.store(totals, total)
	})
}

// sumEights adds as three rounds would that each add the second half to the first.
func sumEights() {
	dst, x, left := pointer("dst"), pointer("x"), length("dst")
	width, stride := intArg("width"), strideArg("width")
	while(left, gt, imm(0), func() {
		sweep(width, 1, func(s Step) {
			var rows []Vec
			row := copyInt(x)
			for range 8 {
				rows = append(rows, s.load(row))
				row.add(stride)
			}
			for half := 4; half > 0; half /= 2 {
				for i := range half {
					rows[i] = add(rows[i], rows[i+half])
				}
			}
			s.store(dst, rows[0])
		})
		for range 8 {
			x.add(stride)
		}
		dst.add(stride)
		left.sub(width)
	})
}
