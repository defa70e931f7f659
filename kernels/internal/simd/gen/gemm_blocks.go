package main

func init() {
	unary := func(f func(Vec) Vec) func(in ...Vec) Vec {
		return func(in ...Vec) Vec { return f(in[0]) }
	}
	join := func(in ...Vec) Vec { return or(in[0], shiftLeft(in[1], 16)) }
	generate("gemm/blocks",
		blockConverter("widenBFloat16", unary(fromBFloat16), asLanes, asShorts),
		blockConverter("widenFloat16", unary(same), asLanes, asFloat16),
		blockConverter("roundToBFloat16", unary(toBFloat16), asShorts, asLanes),
		blockConverter("roundToFloat16", unary(same), asFloat16, asLanes),
		blockConverter("joinPairs", join, asLanes, asShorts, asShorts),
		routine{
			signature: "fetchBlock(first *byte, stride, rows, bytes int)",
			doc:       "asks for rows to be brought into the cache.", body: fetchBlock,
		},
	)
}

// blockConverter sets a block to f of another. A second source lies gap bytes after the first.
func blockConverter(name string, f func(in ...Vec) Vec, dst storage, sources ...storage) routine {
	body := func() {
		toRow, fromRow, gaps := pointer("dst"), pointer("src"), []Int{{}, intArg("gap")}
		countDown(intArg("rows"), 1, func() {
			to, from, left := copyInt(toRow), copyInt(fromRow), intArg("cols")
			toBytes, fromBytes := lanes()*dst.size(), lanes()*sources[0].size()
			for _, vectors := range []int{4, 1} {
				countDown(left, vectors*lanes(), func() {
					for v := range vectors {
						var in []Vec
						for i, source := range sources {
							in = append(in, loadAs(source, at(from, v*fromBytes).indexed(gaps[i])))
						}
						storeAs(dst, at(to, v*toBytes), f(in...))
					}
					to.add(imm(vectors * toBytes))
					from.add(imm(vectors * fromBytes))
				})
			}
			toRow.add(intArg("dstStride"))
			fromRow.add(intArg("srcStride"))
		})
	}
	return routine{
		signature: name + "(dst, src *byte, dstStride, srcStride, gap, rows, cols int)",
		doc:       "is a converter for whole vectors.", body: body,
	}
}

func fetchBlock() {
	row := pointer("first")
	countDown(intArg("rows"), 1, func() {
		line, end := copyInt(row), row.plus(intArg("bytes"))
		while(line, lt, end, func() {
			prefetch(at(line, 0))
			line.add(imm(cacheLine))
		})
		prefetch(at(end, -1))
		row.add(intArg("stride"))
	})
}
