package main

func init() {
	generate("simd/complex",
		routine{
			signature: "MulComplex(dst, a, b []T)",
			doc:       "sets dst = a·b, for complex numbers that lie as pairs.",
			body:      mapComplex(complexProduct),
		},
		routine{
			signature: "MulConjugate(dst, a, b []T)",
			doc:       "is MulComplex with the conjugates of b.",
			body: mapComplex(func(t turner, isReal Mask, a, b Vec) Vec {
				return complexProduct(t, isReal, a, xor(b, negate(t.signs)))
			}),
		},
		routine{
			signature: "DivComplex(dst, a, b []T)",
			doc:       "sets dst = a/b, for complex numbers that lie as pairs.",
			body:      mapComplex(complexQuotient),
		},
	)
}

// Vectors hold complex numbers as they lie in memory, with the real parts in the even lanes.

// realSigns has the sign bit in the even lanes.
func realSigns() Vec {
	v := choose(target.firstLanes(copyInt(imm(1))), word(signBit()), num(0))
	for distance := 2; distance < lanes(); distance *= 2 {
		v = or(v, target.swapLanes(v, distance))
	}
	return v
}

// A turner multiplies by i or by -i, which makes one routine serve both directions.
type turner struct{ signs Vec }

func (t turner) turn(v Vec) Vec { return xor(target.swapLanes(v, 1), t.signs) }

// mapComplex gives f a turner by i, and the mask of the real parts.
func mapComplex(f func(t turner, isReal Mask, a, b Vec) Vec) func() {
	return func() {
		t := turner{realSigns()}
		isReal := is(or(t.signs, num(1)), lt, num(0))
		sweepOperands(2, func(o operands) { o.set("dst", f(t, isReal, o.get("a"), o.get("b"))) })
	}
}

func complexProduct(t turner, isReal Mask, a, b Vec) Vec {
	swapped := target.swapLanes(b, 1)
	return add(mul(a, choose(isReal, b, swapped)), mul(t.turn(a), choose(isReal, swapped, b)))
}

func complexQuotient(t turner, isReal Mask, a, b Vec) Vec {
	size := abs(b)
	scale := maximum(size, target.swapLanes(size, 1))
	unit := choose(is(scale, eq, num(0)), choose(isReal, num(1), num(0)), div(b, scale))
	terms := mul(b, unit)
	conjugate := xor(unit, negate(t.signs))
	return div(complexProduct(t, isReal, a, conjugate), add(terms, target.swapLanes(terms, 1)))
}
