package main

import "math/bits"

// A strip's scales are [group][2][row]: for each group the scales, and then the minimums.
const (
	minimumAt = 4 * stripRows
	scaleStep = 2 * minimumAt
)

// writeUnpack writes the routine that turns a strip of blocks into integers and scales.
func writeUnpack(m machine, f format) {
	m.eachPass("unpack"+f.name, func() {
		m.startUnpacking()
		m.eachBlock(f.groups, func() {
			f.scales(reader{m})
			for group := range f.groups {
				for row := range 4 {
					f.integers(reader{m}, row, group)
					for part := range f.group / 16 {
						v := integers + vec(part)
						if f.kind == signedBytes {
							m.apply(xor, v, v, m.constant(0x80808080))
						}
						m.storeRow(v, row, group*f.group+16*part)
					}
				}
			}
			m.advance(steps{rows: f.bytes, token: f.groups * f.group, scales: f.groups * scaleStep})
		})
	})
}

// writeDot writes the product of a strip of blocks and one token.
func writeDot(m machine, f format) {
	m.eachPass("dot"+f.name, func() {
		m.startDot(total)
		m.apply(xor, minimumTotal, minimumTotal, minimumTotal)
		m.eachBlock(f.groups, func() {
			f.scales(reader{m})
			for group := range f.groups {
				parts, added := f.group/16, 0
				for part := range parts {
					m.loadToken(tokens+vec(part), group*f.group+16*part)
				}
				for row := range 4 {
					f.integers(reader{m}, row, group)
					added = m.multiply(vec(row), parts, f.kind, true)
				}
				addGroup(m, f, group, f.zero+added)
			}
			m.advance(steps{rows: f.bytes, token: f.groups * f.group, summaries: 8 * f.groups})
		})
		if f.hasMinimums {
			m.apply(addFloats, total, total, minimumTotal)
		}
		m.storeOut(total)
	})
}

// writeRowDot is writeDot for rows of bytes, after a float32 scale, whose groups vary in size.
func writeRowDot(m machine) {
	f := format{kind: unsignedBytes, zero: 128}
	m.eachPass("dotInt8Rows", func() {
		m.startDot(total)
		reader{m}.loadWords(0)
		m.storeScales(0, 0)
		m.advance(steps{rows: 4})
		m.eachBlock(1, func() {
			for sum := range vec(4) {
				m.apply(xor, sum, sum, sum)
			}
			added := 0
			m.eachSixteen(func() {
				m.loadToken(tokens, 0)
				for row := range 4 {
					m.loadRow(integers, row, 0)
					added = m.multiply(vec(row), 1, f.kind, false)
				}
				m.advance(steps{rows: 16, token: 16})
			})
			addGroup(m, f, 0, f.zero+added)
			m.advance(steps{summaries: 8})
		})
		m.storeOut(total)
	})
}

// addGroup adds the sums of a group to the totals. zero is 0 or a power of two.
func addGroup(m machine, f format, group, zero int) {
	const sums, tokenScale, tokenSum = 0, tokens, tokens + 1
	m.fold(f.kind)
	m.loadSummary(tokenScale, 8*group)
	if zero != 0 || f.hasMinimums {
		m.loadSummary(tokenSum, 8*group+4)
	}
	if zero != 0 {
		m.shift(left, spare, tokenSum, bits.TrailingZeros(uint(zero)))
		m.apply(subtract, sums, sums, spare)
	}
	m.toFloat(sums)
	m.loadScales(raw, scaleStep*group)
	m.apply(multiplyFloats, raw, raw, tokenScale)
	m.apply(addProduct, total, sums, raw)
	if f.hasMinimums {
		m.toFloat(tokenSum)
		m.apply(multiplyFloats, tokenSum, tokenSum, tokenScale)
		m.loadScales(raw, scaleStep*group+minimumAt)
		m.apply(addProduct, minimumTotal, tokenSum, raw)
	}
}
